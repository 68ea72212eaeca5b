#include "core/text.hpp"
#include "measure/protocol.hpp"
perfcast::Json perfcast::calibrate(const OpenClDevice&, std::string_view, const Progress&) {
    refuse(ErrorCode::unsupported, "todo");
}
