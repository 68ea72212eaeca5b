#include "capture/host/loaded_kernel.hpp"

#include <utility>

#include "machine/build.hpp"
#include "perfcast/error.hpp"

namespace perfcast::host {

KernelCode::KernelCode(Kernel compiled)
    : kernel(std::move(compiled)), emulator(kernel), uses(kernel.signature.parameters.size()) {
    const emulate::Program& program = emulator.program();
    const auto use_of = [&](const emulate::Object& object) {
        if (object.parameter) return &uses[*object.parameter];
        return &object == &program.objects.back() ? &elsewhere : nullptr;
    };
    for (const emulate::Site& site : program.sites) {
        for (const emulate::Index object : site.objects) {
            ParameterUse* use = use_of(program.objects[object]);
            if (use == nullptr) continue;
            finds_textures |= site.space == AddressSpace::image && use == &elsewhere;
            use->reads |= site.kind != AccessKind::store;
            use->writes |= site.kind != AccessKind::load;
        }
    }
    for (const emulate::Object& object : program.objects) {
        ParameterUse* use = use_of(object);
        if (use == nullptr) continue;
        use->affects_control = object.affects_control;
        use->needs_address = std::ranges::any_of(program.inputs, [&](const emulate::Input& input) {
            return input.kind == emulate::Input::Kind::constant && input.value == object.base;
        });
        // A struct that is indexed by a variable is read as memory.
        if (object.affects_control && object.parameter && object.size)
            use->control_bytes.emplace_back(0, static_cast<unsigned>(*object.size));
    }
    for (const emulate::Input& input : program.inputs) {
        if (input.kind == emulate::Input::Kind::parameter)
            uses[input.index].control_bytes.emplace_back(input.value, (input.bits + 7) / 8);
    }
}

LoadedKernel::LoadedKernel(const frontend::Unit& unit, std::size_t unit_index, const Signature& signature,
                           Json file)
    : unit_(&unit), unit_index_(unit_index), declared_(&signature), record_(std::move(file)) {
    record_["kernel"] = signature.name;
    record_["symbol"] = signature.symbol.empty() ? signature.name : signature.symbol;
    // A library's header is named without this machine's folders.
    const SourceLocation& place = signature.location;
    record_["defined_at"] =
        to_string({.file = std::filesystem::path(place.file).filename(), .line = place.line});
}

KernelCode* LoadedKernel::code() {
    try {
        if (!code_ && !is_refused_) code_.emplace(frontend::compile(*unit_, *declared_));
    } catch (const Error&) {
        is_refused_ = true;
    }
    return code_ ? &*code_ : nullptr;
}

const Resources& LoadedKernel::resources(const Device& device) {
    const auto [known, is_new] = resources_.try_emplace(device.processor);
    if (!is_new || code() == nullptr) return known->second;
    known->second = code_->emulator.resources();
    if (device.vendor != code_->kernel.target.vendor) return known->second;
    try {
        Kernel kernel = code_->kernel;
        machine::build(kernel, *unit_, device.processor);
        if (kernel.machine) known->second = kernel.machine->code->resources;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its prediction will give the cause.
    }
    return known->second;
}

const emulate::Executor* LoadedKernel::executor() {
    try {
        if (!std::exchange(has_tried_executor_, true) && code() != nullptr) executor_.emplace(code_->kernel);
    } catch (const Error&) {
        return nullptr;
    }
    return executor_ ? &*executor_ : nullptr;
}

}  // namespace perfcast::host
