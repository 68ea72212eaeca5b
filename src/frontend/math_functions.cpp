#include "frontend/math_functions.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace perfcast::frontend {
namespace {

using std::numbers::pi;

double root(double x, double n) {
    const bool odd = std::fmod(n, 2) != 0;
    return x < 0 && odd ? -std::pow(-x, 1 / n) : std::pow(x, 1 / n);
}

double by_size(double x, double y, bool larger) {
    if (std::abs(x) == std::abs(y) || std::isnan(x) || std::isnan(y))
        return larger ? std::fmax(x, y) : std::fmin(x, y);
    return (std::abs(x) > std::abs(y)) == larger ? x : y;
}

double log_gamma(double x) {
    int sign = 0;
    return lgamma_r(x, &sign);
}

double power_of_two(double x, double n) {
    return std::ldexp(x, static_cast<int>(std::isnan(n) ? 0 : std::clamp(n, -1e5, 1e5)));
}

// NOLINTNEXTLINE(cppcoreguidelines-macro-usage): keeps a row of the table on one line.
#define OF(expression) [](double x, [[maybe_unused]] double y) -> double { return expression; }

// The expansions are estimates of what NVIDIA's math library compiles to.
// clang-format off
constexpr auto functions = std::to_array<MathFunction>({
    // name       arity  value                          single           double           fast
    {"fabs",      1, OF(std::abs(x)),                   {},              {},              {}},
    {"copysign",  2, OF(std::copysign(x, y)),           {0, 1},          {0, 1},          {}},
    {"minnum",    2, OF(std::fmin(x, y)),               {0, 1},          {1, 3},          {}},
    {"maxnum",    2, OF(std::fmax(x, y)),               {0, 1},          {1, 3},          {}},
    {"minmag",    2, OF(by_size(x, y, false)),          {0, 5},          {3, 7},          {}},
    {"maxmag",    2, OF(by_size(x, y, true)),           {0, 5},          {3, 7},          {}},
    {"fdim",      2, OF(std::fdim(x, y)),               {1, 2},          {2, 2},          {}},
    {"floor",     1, OF(std::floor(x)),                 {0, 0, 0, 1},    {1, 0, 0, 1},    {}},
    {"ceil",      1, OF(std::ceil(x)),                  {0, 0, 0, 1},    {1, 0, 0, 1},    {}},
    {"trunc",     1, OF(std::trunc(x)),                 {0, 0, 0, 1},    {1, 0, 0, 1},    {}},
    {"rint",      1, OF(std::nearbyint(x)),             {0, 0, 0, 1},    {1, 0, 0, 1},    {}},
    {"round",     1, OF(std::round(x)),                 {1, 1, 0, 1},    {2, 2, 0, 1},    {}},
    {"ldexp",     2, OF(power_of_two(x, y)),            {3, 8},          {3, 9},          {}},
    {"logb",      1, OF(std::logb(x)),                  {1, 5, 0, 1},    {2, 6, 0, 1},    {}},
    {"divide",    2, OF(x / y),                         {5, 4, 1},       {8, 6, 1},       {1, 0, 1}},
    {"recip",     1, OF(1 / x),                         {3, 4, 1},       {5, 5, 1},       {0, 0, 1}},
    {"fmod",      2, OF(std::fmod(x, y)),               {12, 16, 1, 2},  {10, 40, 1, 1},  {}},
    {"remainder", 2, OF(std::remainder(x, y)),          {16, 22, 1, 2},  {14, 48, 1, 1},  {}},
    {"sqrt",      1, OF(std::sqrt(x)),                  {4, 4, 1},       {8, 6, 1},       {0, 0, 1}},
    {"rsqrt",     1, OF(1 / std::sqrt(x)),              {2, 1, 1},       {5, 4, 1},       {0, 0, 1}},
    {"cbrt",      1, OF(std::cbrt(x)),                  {8, 4, 3},       {14, 14, 3, 3},  {}},
    {"hypot",     2, OF(std::hypot(x, y)),              {9, 9, 1},       {13, 14, 1},     {}},
    {"exp",       1, OF(std::exp(x)),                   {6, 2, 1},       {15, 6},         {1, 0, 1}},
    {"exp2",      1, OF(std::exp2(x)),                  {2, 1, 1},       {16, 6},         {0, 0, 1}},
    {"exp10",     1, OF(std::pow(10, x)),               {6, 2, 1},       {17, 6},         {1, 0, 1}},
    {"expm1",     1, OF(std::expm1(x)),                 {14, 8, 1, 1},   {19, 12},        {}},
    {"log",       1, OF(std::log(x)),                   {15, 8, 0, 1},   {28, 14, 1},     {1, 0, 1}},
    {"log2",      1, OF(std::log2(x)),                  {17, 8, 0, 1},   {30, 14, 1},     {0, 0, 1}},
    {"log10",     1, OF(std::log10(x)),                 {16, 8, 0, 1},   {30, 14, 1},     {1, 0, 1}},
    {"log1p",     1, OF(std::log1p(x)),                 {16, 9, 0, 1},   {30, 14, 1},     {}},
    {"pow",       2, OF(std::pow(x, y)),                {42, 22, 2, 3},  {86, 45, 1},     {1, 0, 2}},
    {"rootn",     2, OF(root(x, y)),                    {47, 26, 3, 4},  {94, 51, 2, 1},  {}},
    {"sin",       1, OF(std::sin(x)),                   {11, 10, 0, 2},  {14, 14, 0, 2},  {1, 0, 1}},
    {"cos",       1, OF(std::cos(x)),                   {11, 11, 0, 2},  {14, 15, 0, 2},  {1, 0, 1}},
    {"tan",       1, OF(std::tan(x)),                   {13, 7, 1, 2},   {30, 12, 1, 2},  {2, 0, 3}},
    {"sinpi",     1, OF(std::sin(pi * x)),              {12, 9, 0, 2},   {15, 13, 0, 2},  {}},
    {"cospi",     1, OF(std::cos(pi * x)),              {12, 9, 0, 2},   {15, 13, 0, 2},  {}},
    {"tanpi",     1, OF(std::tan(pi * x)),              {16, 9, 1, 2},   {32, 14, 1, 2},  {}},
    {"asin",      1, OF(std::asin(x)),                  {16, 6, 1},      {24, 8, 1},      {}},
    {"acos",      1, OF(std::acos(x)),                  {17, 7, 1},      {25, 8, 1},      {}},
    {"atan",      1, OF(std::atan(x)),                  {12, 5, 1},      {27, 8, 1},      {}},
    {"atan2",     2, OF(std::atan2(x, y)),              {20, 16, 2},     {34, 22, 1},     {}},
    {"asinpi",    1, OF(std::asin(x) / pi),             {17, 6, 1},      {25, 8, 1},      {}},
    {"acospi",    1, OF(std::acos(x) / pi),             {18, 7, 1},      {26, 8, 1},      {}},
    {"atanpi",    1, OF(std::atan(x) / pi),             {13, 5, 1},      {28, 8, 1},      {}},
    {"atan2pi",   2, OF(std::atan2(x, y) / pi),         {21, 16, 2},     {35, 22, 1},     {}},
    {"sinh",      1, OF(std::sinh(x)),                  {12, 7, 2, 1},   {30, 14, 1},     {}},
    {"cosh",      1, OF(std::cosh(x)),                  {8, 6, 2, 1},    {22, 10, 1},     {}},
    {"tanh",      1, OF(std::tanh(x)),                  {9, 5, 2},       {24, 10, 2},     {}},
    {"asinh",     1, OF(std::asinh(x)),                 {23, 13, 2, 1},  {46, 24, 3},     {}},
    {"acosh",     1, OF(std::acosh(x)),                 {22, 13, 1, 1},  {42, 22, 2},     {}},
    {"atanh",     1, OF(std::atanh(x)),                 {20, 12, 1, 1},  {38, 20, 2},     {}},
    {"erf",       1, OF(std::erf(x)),                   {10, 11, 1},     {42, 8, 1},      {}},
    {"erfc",      1, OF(std::erfc(x)),                  {32, 9, 3, 1},   {62, 14, 2},     {}},
    {"tgamma",    1, OF(std::tgamma(x)),                {44, 20, 3, 2},  {90, 40, 2, 2},  {}},
    {"lgamma",    1, OF(log_gamma(x)),                  {34, 18, 1, 1},  {60, 30, 2, 1},  {}},
});
// clang-format on
#undef OF

}  // namespace

std::optional<unsigned> find_math_function(std::string_view name) {
    const auto* found = std::ranges::find(functions, name, &MathFunction::name);
    if (found == functions.end()) return std::nullopt;
    return static_cast<unsigned>(found - functions.begin());
}

const MathFunction& math_function(unsigned index) {
    return functions[index];
}

}  // namespace perfcast::frontend
