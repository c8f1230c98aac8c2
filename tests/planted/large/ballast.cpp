// Templates for their debug information. Nothing here is exported, so it can be linked many times.
#include <future>
#include <map>
#include <regex>
#include <string>
#include <unordered_map>
#include <variant>

namespace {

template <int N> struct Cell {
    std::map<std::string, std::variant<int, double, std::string>> fields;
    std::unordered_map<int, std::vector<Cell<N - 1>>> parts;
};
template <> struct Cell<0> {};

[[gnu::used]] bool matches(const std::string &text) {
    static Cell<12> cell;
    Cell<12> copy = cell;
    copy.parts[text.size()].emplace_back();
    return std::async([&] { return std::regex_search(text, std::regex(text)); }).get();
}

} // namespace
