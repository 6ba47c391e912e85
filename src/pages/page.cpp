#include "pages/page.h"

#include <fmt/core.h>

#include <array>

#include "core/embed.h"

DUSKNET_EMBED(dusknet_page_html, DUSKNET_PAGES "/page.html");
DUSKNET_EMBED(dusknet_page_css, DUSKNET_PAGES "/page.css");
DUSKNET_EMBED(dusknet_elements_js, DUSKNET_PAGES "/elements.js");
DUSKNET_EMBED(dusknet_plot_js, DUSKNET_PAGES "/plot.js");
DUSKNET_EMBED(dusknet_sweep_js, DUSKNET_PAGES "/sweep.js");
DUSKNET_EMBED(dusknet_profile_js, DUSKNET_PAGES "/profile.js");
DUSKNET_EMBED(dusknet_map_js, DUSKNET_PAGES "/map.js");

namespace dusknet {

std::string html_page(PageKind kind, std::string_view json) {
    // JSON has "<" only in its strings, where it could otherwise close the element that holds them.
    std::string data;
    for (const char letter : json) data += letter == '<' ? std::string("\\u003c") : std::string(1, letter);
    const std::array<const char*, 3> own_scripts{dusknet_sweep_js, dusknet_profile_js, dusknet_map_js};
    const std::string script =
        std::string(dusknet_elements_js) + dusknet_plot_js + own_scripts[static_cast<size_t>(kind)];
    return fmt::format(fmt::runtime(std::string_view(dusknet_page_html)), fmt::arg("data", data),
                       fmt::arg("style", std::string_view(dusknet_page_css)), fmt::arg("script", script));
}

}  // namespace dusknet
