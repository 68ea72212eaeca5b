// Values as polynomials in parameters, ids, loop iterations and loaded data. They only guide guesses, so
// wrapping and rounding are ignored, and a choice between values is taken for the more telling one.
#pragma once

#include <functional>
#include <map>
#include <span>

#include "emulate/analyse/definitions.hpp"
#include "perfcast/invocation.hpp"

namespace perfcast::emulate {

/// A product of symbols, in order. A symbol is the register that it stands for; a loop's phi stands for the
/// number of the iteration.
using Monomial = std::vector<Reg>;
using Polynomial = std::map<Monomial, double>;

Polynomial difference(Polynomial left, const Polynomial& right);

class Polynomials {
public:
    /// The number that a symbol stands for, if it is known.
    using Values = std::function<std::optional<double>(Reg)>;

    /// The launch's sizes become numbers, and so do the divisors and shifts that `known` settles.
    Polynomials(const Program& program, const Definitions& definitions, const NdRange& range, Values known);

    const Polynomial& operator[](Reg reg) const { return values_[reg]; }

private:
    [[nodiscard]] Polynomial of_op(const Op& op) const;
    [[nodiscard]] std::optional<double> evaluate(const Polynomial& polynomial) const;
    [[nodiscard]] Polynomial of_counter(Reg phi) const;
    [[nodiscard]] Polynomial signed_value(Reg reg, unsigned bits) const;
    [[nodiscard]] const Polynomial& richest(std::span<const Reg> choices) const;

    const Definitions* definitions_;
    Values known_;
    std::vector<Polynomial> values_;
};

}  // namespace perfcast::emulate
