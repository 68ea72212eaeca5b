// Pieces of an SVG picture: axes, panels, marks and legends. Lengths are in pixels.
#pragma once

#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace perfcast::chart {

inline constexpr std::string_view blue = "#0072b2";
inline constexpr std::string_view orange = "#e69f00";
inline constexpr std::string_view ink = "#333";

struct Point {
    double x = 0;
    double y = 0;
};

/// The least and most of the positive values that it was given.
struct Extent {
    double least = std::numeric_limits<double>::infinity();
    double most = 0;

    void add(double value);
};

struct Axis {
    struct Tick {
        double value = 0;
        std::string label;
    };

    double low = 0;
    double high = 1;
    bool is_log = true;
    std::vector<Tick> ticks;

    /// From 0 to 1. A value beyond the axis is put at its end.
    [[nodiscard]] double share(double value) const;
};

/// Logarithmic.
Axis time_axis(Extent microseconds, std::size_t max_ticks);
Axis bytes_axis(Extent bytes, std::size_t max_ticks);
Axis number_axis(Extent values, std::size_t max_ticks, std::string_view unit);
/// Linear, from zero.
Axis count_axis(double most, std::size_t max_ticks);

struct Panel {
    Point corner;  ///< the top left
    Point size;
    Axis x;
    Axis y;

    [[nodiscard]] Point place(Point value) const;

    /// The grid, with the ticks' labels.
    [[nodiscard]] std::string frame(std::string_view title) const;
    /// One dot for all the values that fall together, darker where they are more.
    [[nodiscard]] std::string dots(std::span<const Point> values, std::string_view colour,
                                   double width) const;
    [[nodiscard]] std::string line(std::span<const Point> values, std::string_view colour,
                                   std::string_view attributes = "") const;
    /// Says why there is nothing to see.
    [[nodiscard]] std::string notice(std::string_view words) const;
};

/// `words` may be any bytes.
std::string text(Point at, std::string_view words, std::string_view attributes = "");
std::string x_title(Point middle, std::string_view words);
std::string y_title(Point middle, std::string_view words);

struct Key {
    std::string label;
    std::string mark;  ///< drawn around the origin
};

std::string swatch(std::string_view colour);
std::string legend(double left, std::span<const Key> keys);

std::string document(std::string_view title, Point size, std::string_view body);

}  // namespace perfcast::chart
