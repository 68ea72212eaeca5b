#include "learn/codegen_config.hpp"

#include "core/text.hpp"
#include "perfcast/json.hpp"

namespace perfcast::learn {
namespace {

constexpr std::int64_t largest_size = 1 << 24;

class Fields {
public:
    Fields(const Json& json, std::string_view origin) : json_(&json), origin_(origin) {}

    [[nodiscard]] std::int64_t size(const char* name, std::int64_t usual) const {
        const Json value = get(name, usual);
        if (!value.is_number_integer() || value < 1 || value > largest_size)
            wrong(name, "a positive whole number");
        return value;
    }

    [[nodiscard]] double share(const char* name, double usual) const {
        const Json value = get(name, usual);
        if (!value.is_number() || value < 0 || value >= 1) wrong(name, "from 0 to below 1");
        return value;
    }

    [[nodiscard]] Activation activation() const {
        const std::map<Json, Activation> known{{"gelu_new", Activation::gelu_tanh},
                                               {"gelu_fast", Activation::gelu_tanh},
                                               {"gelu_pytorch_tanh", Activation::gelu_tanh},
                                               {"gelu", Activation::gelu},
                                               {"quick_gelu", Activation::quick_gelu},
                                               {"relu", Activation::relu},
                                               {"silu", Activation::silu},
                                               {"swish", Activation::silu},
                                               {"tanh", Activation::tanh}};
        const auto found = known.find(get("activation_function", "gelu_new"));
        if (found == known.end()) wrong("activation_function", "a GELU, relu, silu or tanh");
        return found->second;
    }

    [[noreturn]] void wrong(const char* name, std::string_view wanted) const {
        refuse(ErrorCode::bad_model, "'{}' in {} is {}; it must be {}", name, origin_,
               excerpt(to_line(get(name, "missing"))), wanted);
    }

private:
    [[nodiscard]] Json get(const char* name, const Json& usual) const {
        return json_->contains(name) && !json_->at(name).is_null() ? json_->at(name) : usual;
    }

    const Json* json_;
    std::string_view origin_;
};

}  // namespace

CodeGenConfig parse_codegen_config(const Json& json, std::string_view origin) {
    if (!json.is_object()) refuse(ErrorCode::bad_model, "{} must be a JSON object", origin);
    if (const Json type = json.value("model_type", Json("codegen")); type != "codegen") {
        refuse(ErrorCode::bad_model,
               "{} is of a {} model, and not of CodeGen; try Salesforce/codegen-350M-multi", origin,
               excerpt(to_line(type)));
    }
    const Fields fields(json, origin);
    // CodeGen2 keeps the type, but its own code lays the attention out otherwise.
    if (json.contains("auto_map"))
        fields.wrong("auto_map", "absent, since a model with code of its own may differ");
    CodeGenConfig config{.vocabulary = fields.size("vocab_size", 50400),
                         .context = fields.size("n_positions", 2048),
                         .width = fields.size("n_embd", 4096),
                         .layers = fields.size("n_layer", 28),
                         .heads = fields.size("n_head", 16),
                         .activation = fields.activation(),
                         .norm_epsilon = fields.share("layer_norm_epsilon", 1e-5),
                         .embedding_dropout = fields.share("embd_pdrop", 0),
                         .attention_dropout = fields.share("attn_pdrop", 0),
                         .residual_dropout = fields.share("resid_pdrop", 0)};
    config.inner = fields.size("n_inner", 4 * config.width);
    if (config.heads % qkv_partitions != 0 || config.width % (2 * config.heads) != 0)
        fields.wrong("n_head", "a multiple of 4 that splits n_embd into even parts");
    config.rotary = fields.size("rotary_dim", json.contains("rotary_dim") ? config.head_width() : 64);
    if (config.rotary % 2 != 0 || config.rotary > config.head_width())
        fields.wrong("rotary_dim", "even, and at most n_embd / n_head");
    return config;
}

Json scratch_config(std::string_view size) {
    struct Shape {
        int vocabulary, width, layers, heads, rotary;
    };
    constexpr auto names = std::to_array<std::string_view>({"tiny", "small"});
    constexpr auto shapes = std::to_array<Shape>({{1024, 64, 2, 4, 8}, {4096, 256, 4, 8, 16}});
    const Shape& shape = shapes[choose("the size", size, names, ErrorCode::bad_model)];
    return {{"model_type", "codegen"},   {"vocab_size", shape.vocabulary}, {"n_positions", 2048},
            {"n_embd", shape.width},     {"n_layer", shape.layers},        {"n_head", shape.heads},
            {"rotary_dim", shape.rotary}};
}

}  // namespace perfcast::learn
