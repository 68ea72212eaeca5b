#include "frontend/signature_reader.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/Basic/SourceManager.h>

#include "frontend/data_types.hpp"

namespace perfcast::frontend {
namespace {

Parameter read_parameter(const clang::ASTContext& context, const clang::ParmVarDecl& declaration) {
    const clang::QualType type = declaration.getType();
    Parameter parameter{.name = declaration.getName().str()};
    if (parameter.name.empty()) parameter.name = "arg" + std::to_string(declaration.getFunctionScopeIndex());

    if (type->isImageType()) {
        parameter.kind = Parameter::Kind::image;
        parameter.space = AddressSpace::image;
        const std::string name = type.getCanonicalType().getAsString();
        parameter.type.name = name.substr(name.find("image"));
        parameter.image_dimensions = static_cast<unsigned>(parameter.type.name[std::strlen("image")] - '0') +
                                     (name.find("array") != std::string::npos ? 1 : 0);
    } else if (type->isSamplerT()) {
        parameter.kind = Parameter::Kind::sampler;
        parameter.type.name = "sampler_t";
    } else if (type->isPointerType()) {
        const clang::LangAS space = type->getPointeeType().getAddressSpace();
        parameter.kind =
            space == clang::LangAS::opencl_local ? Parameter::Kind::local : Parameter::Kind::buffer;
        parameter.space = space == clang::LangAS::opencl_local ? AddressSpace::local : AddressSpace::global;
        if (space == clang::LangAS::opencl_constant) parameter.space = AddressSpace::constant;
        parameter.type = describe(context, type->getPointeeType());
    } else if (type->isOpenCLSpecificType()) {
        // Pipes and queues are handles to memory that only their built-ins touch.
        parameter.kind = Parameter::Kind::buffer;
        parameter.space = AddressSpace::global;
        parameter.type.name = type_name(context, type);
    } else {
        parameter.type = describe(context, type);
    }
    return parameter;
}

template <typename Attribute>
std::optional<Size3> size_attribute(const clang::FunctionDecl& kernel) {
    const auto* size = kernel.getAttr<Attribute>();
    if (size == nullptr) return std::nullopt;
    const auto side = [&](const clang::Expr* given) {
        return given->EvaluateKnownConstInt(kernel.getASTContext()).getZExtValue();
    };
    return Size3{side(size->getXDim()), side(size->getYDim()), side(size->getZDim())};
}

void add_signatures(const clang::DeclContext& scope, std::vector<Signature>& signatures) {
    const clang::ASTContext& context = scope.getParentASTContext();
    for (const clang::Decl* declaration : scope.decls()) {
        if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl>(declaration))
            add_signatures(*llvm::cast<clang::DeclContext>(declaration), signatures);
        const auto* kernel = llvm::dyn_cast<clang::FunctionDecl>(declaration);
        if (kernel == nullptr || !kernel->hasAttr<clang::DeviceKernelAttr>() ||
            !kernel->doesThisDeclarationHaveABody())
            continue;
        const clang::PresumedLoc place = context.getSourceManager().getPresumedLoc(kernel->getLocation());
        Signature signature{.name = kernel->getNameAsString(),
                            .location = {.file = place.getFilename(), .line = place.getLine()},
                            .required_local = size_attribute<clang::ReqdWorkGroupSizeAttr>(*kernel),
                            .hinted_local = size_attribute<clang::WorkGroupSizeHintAttr>(*kernel)};
        for (const clang::ParmVarDecl* parameter : kernel->parameters()) {
            signature.parameters.push_back(read_parameter(context, *parameter));
        }
        signatures.push_back(std::move(signature));
    }
}

}  // namespace

std::vector<Signature> read_signatures(const clang::ASTContext& context) {
    std::vector<Signature> signatures;
    add_signatures(*context.getTranslationUnitDecl(), signatures);
    return signatures;
}

}  // namespace perfcast::frontend
