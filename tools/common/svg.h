// What every chart is drawn with, so that they look alike. Sizes are in pixels.
#ifndef SLABCACHE_TOOLS_COMMON_SVG_H_
#define SLABCACHE_TOOLS_COMMON_SVG_H_

#include <string>
#include <string_view>

namespace slabcache::tools {

// These escape `text` and `title`. `attributes` and `body` are markup.
std::string SvgText(double x, double y, std::string_view attributes,
                    std::string_view text);
std::string SvgImage(double width, double height, std::string_view title,
                     std::string_view body);

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_COMMON_SVG_H_
