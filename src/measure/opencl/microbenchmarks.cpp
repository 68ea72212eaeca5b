#include "measure/opencl/microbenchmarks.hpp"
perfcast::Json perfcast::measuring::run_microbenchmark(Driver&, const Json&) {
    return {};
}
