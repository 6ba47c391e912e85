#include "video/source.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <string_view>
#include <utility>

#include "core/error.h"
#include "formats/text.h"

namespace dusknet::video {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view password_slot = "{password}";
constexpr const char* standard_input = "/dev/stdin";

bool is_one_of(std::string_view word, std::string_view words) { return std::ranges::count(words_of(words), word) > 0; }

std::string scheme_of(const std::string& url) { return lower_case(url.substr(0, url.find("://"))); }

std::string extension_of(const std::string& url) {
    return lower_case(fs::path(url.substr(0, url.find_first_of("?#"))).extension().native());
}

/// The other protocols are those of cameras and broadcasts.
bool can_serve_files(const std::string& url) { return is_one_of(scheme_of(url), "http https ftp sftp smb"); }

void hide(std::string& text, size_t begin, size_t end) { text.replace(begin, end - begin, "***"); }

/// `text` with stars for the password of a URL in it, wherever cameras take one.
std::string without_url_password(std::string text) {
    const size_t scheme = text.find("://");
    if (scheme == std::string::npos) return text;
    const size_t colon = text.find(':', scheme + 3);
    const size_t at = text.rfind('@');  // a password may have a slash that was not escaped
    if (at != std::string::npos && colon < std::min(at, text.find('/', scheme + 3))) hide(text, colon + 1, at);
    for (const std::string_view key : {"password=", "passwd=", "pass=", "pwd=", "passphrase="}) {
        const size_t found = lower_case(text).find(key, scheme);
        if (found == std::string::npos) continue;
        // In ffmpeg's messages, a colon and the reason follow the URL.
        hide(text, found + key.size(), std::min(text.find('&', found), text.find(": ", found)));
    }
    return text;
}

std::string with_each(std::string text, std::string_view old, std::string_view replacement) {
    for (size_t at = text.find(old); at != std::string::npos; at = text.find(old, at + replacement.size())) {
        text.replace(at, old.size(), replacement);
    }
    return text;
}

std::string percent_encoded(std::string_view text) {
    constexpr std::string_view marks = "-._~";
    std::string encoded;
    for (const unsigned char byte : text) {
        const bool is_plain = byte < 128 && (std::isalnum(byte) != 0 || marks.find(byte) != std::string_view::npos);
        encoded += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
    }
    return encoded;
}

/// "rtsp://user@host" becomes "rtsp://user:{password}@host".
std::string with_password_slot(std::string url) {
    const size_t start = url.find("://") + 3;
    const std::string authority = url.substr(start, url.find_first_of("/?#", start) - start);
    const size_t at = authority.rfind('@');
    const bool lacks_one = at != std::string::npos && authority.find(':') > at;
    if (lacks_one && url.find(password_slot) == std::string::npos)
        url.insert(start + at, ":" + std::string(password_slot));
    return url;
}

}  // namespace

VideoSource::VideoSource(const VideoOptions& options) : name_(options.source) {
    const std::string& place = options.source;
    if (place.empty()) throw Error("no source of video is given", "name a file, a camera or a URL");
    constexpr std::string_view file_scheme = "file://";
    file_ = place.substr(place.starts_with(file_scheme) ? file_scheme.size() : 0);
    if (place == "-") {
        if (isatty(STDIN_FILENO) != 0) throw Error("stdin is a terminal", "pipe a video into it, or name one");
        name_ = "stdin";
        file_ = standard_input;
    }
    std::error_code failure;
    const fs::file_status status = fs::status(file_, failure);
    if (!fs::exists(status) && place != "-") {
        if (file_.native().find("://") == std::string::npos) throw Error({place}, "no such file", "check the path");
        open_url(place, options);
        return;
    }
    if (fs::is_directory(status)) throw Error({place}, "is a folder", "'detector test' takes a folder of images");
    is_camera_ = fs::is_character_file(status) && place != "-";
    seems_live_ = !fs::is_regular_file(status) && options.live.value_or(is_camera_);
}

void VideoSource::open_url(const std::string& url, const VideoOptions& options) {
    file_.clear();
    url_ = options.password.empty() ? url : with_password_slot(url);
    name_ = without_url_password(with_each(url_, password_slot, "***"));
    if (url.find_first_of("\r\n") != std::string::npos) throw Error("the URL has a line break in it", "remove that");
    if (url_.find(password_slot) != std::string::npos) {
        if (options.password.empty()) throw Error({name_}, "needs a password", "set DUSKNET_PASSWORD");
        password_ = percent_encoded(options.password);
        url_ = with_each(url_, password_slot, password_);
    }
    const bool names_a_file = can_serve_files(url) && is_one_of(extension_of(url), ".mp4 .m4v .mov .mkv .webm .avi");
    seems_live_ = options.live.value_or(!names_a_file);
    is_certain_ = options.live.has_value();
}

// What does not say is read as a pipe is: to take a recording for live would lose frames, and replay it for ever.
bool VideoSource::is_live(const InputFacts& input) const {
    if (is_certain_) return seems_live_;
    if (input.has_length) return false;
    if (!can_serve_files(url_)) return true;
    // Behind a script, ffmpeg does not name the format.
    if (input.format == "concat") return input.codec == "mjpeg" || is_one_of(extension_of(url_), ".m3u8 .mpd");
    return is_one_of(input.format, "hls dash mpjpeg");
}

InputCommand VideoSource::input_command(const Ffmpeg& ffmpeg) const {
    std::error_code failure;
    if (is_camera_) return {{"-f", "v4l2", "-i", fs::absolute(file_)}};
    // As a file, stdin can be sought in, which most MP4s need.
    if (file_ == standard_input && !fs::is_regular_file(file_, failure)) return {{"-i", "pipe:0"}};
    // Without the prefix, ffmpeg takes what stands before a colon for a protocol.
    if (url_.empty()) return {{"-i", "file:" + file_.string()}};

    // Over UDP, which is ffmpeg's first choice, a busy machine loses packets and the picture smears.
    const bool is_rtsp = scheme_of(url_) == "rtsp";
    if (password_.empty())
        return is_rtsp ? InputCommand{{"-rtsp_flags", "prefer_tcp", "-i", url_}} : InputCommand{{"-i", url_}};

    // Any user can read a program's arguments. A concat script is the one other way to give every ffmpeg a URL.
    std::string script = fmt::format("file '{}'\n", with_each(url_, "'", R"('\'')"));
    if (ffmpeg.takes_options_in_scripts()) {
        if (is_rtsp) script += "option rtsp_flags prefer_tcp\n";
        if (seems_live_) script += fmt::format("option analyzeduration {}\n", live_analysis_microseconds);
    }
    const std::string protocols = "pipe,http,https,httpproxy,tcp,tls,udp,rtp,crypto,data," + scheme_of(url_);
    return {
        {"-f", "concat", "-safe", "0", "-segment_time_metadata", "1", "-protocol_whitelist", protocols, "-i", "pipe:0"},
        std::move(script)};
}

std::string VideoSource::without_password(std::string text) const {
    // Only a URL in it can hold the password. Elsewhere, a short one would give itself away by the gaps.
    const size_t url = text.find("://");
    if (!password_.empty() && url != std::string::npos) {
        text = text.substr(0, url) + with_each(text.substr(url), password_, "***");
    }
    return without_url_password(std::move(text));
}

std::optional<Soundtrack> soundtrack_of(const VideoSource& source, int64_t first_time) {
    std::error_code failure;
    const fs::path file = fs::canonical(source.file(), failure);
    if (!fs::is_regular_file(file, failure)) return std::nullopt;
    return Soundtrack{file, std::max<int64_t>(first_time, 0)};
}

}  // namespace dusknet::video
