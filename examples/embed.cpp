// rea inside a C++ tool: a file that is already in memory, an allocator with a budget, a demangler,
// and a picture of one function's surroundings on standard output.
//     c++ -std=c++17 -I.. embed.cpp -lZydis -pthread -o embed && ./embed FILE FUNCTION [BUDGET]
#define REA_STATIC
#define REA_IMPLEMENTATION
#include "rea.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cxxabi.h>
#include <fstream>
#include <iostream>
#include <memory>
#include <sstream>

namespace {

// One call into rea never runs the allocator on two threads at once, so it needs no lock.
struct Budget {
    size_t limit, used = 0, peak = 0;

    static void *resize(void *user, void *block, size_t old_size, size_t new_size) {
        Budget &budget = *static_cast<Budget *>(user);
        if (new_size > old_size && new_size - old_size > budget.limit - budget.used) return nullptr;
        void *resized = new_size ? std::realloc(block, new_size) : (std::free(block), nullptr);
        if (resized || !new_size) budget.used += new_size - old_size;
        budget.peak = std::max(budget.peak, budget.used);
        return resized;
    }
};

size_t demangle(void *, const char *name, char *out, size_t size) {
    if (std::strncmp(name, "_Z", 2) != 0) return 0;
    char *readable = abi::__cxa_demangle(name, nullptr, nullptr, nullptr);
    int length = readable ? std::snprintf(out, size, "%s", readable) : 0;
    std::free(readable);
    return length;
}

bool draw(const std::string &bytes, const char *name, const char *focus, Budget &budget,
          rea_error &error) {
    rea_options options{};
    options.allocator = {Budget::resize, &budget};
    options.demangler = {demangle, nullptr, true};
    std::unique_ptr<rea_program, void (*)(rea_program *)> program(
        rea_open_memory(bytes.data(), bytes.size(), name, &options, &error), rea_close);
    rea_graph *graph = program ? rea_program_graph(program.get(), &error) : nullptr;

    rea_view view{};
    view.focus = graph ? rea_graph_find(graph, focus, &error) : nullptr;
    rea_output output{};
    output.write = [](void *, const char *text, size_t size) {
        return !!std::cout.write(text, size);
    };
    return view.focus && rea_write_graph(graph, &view, REA_FORMAT_DOT, &output, &error);
}

} // namespace

int main(int argc, char **argv) {
    std::ifstream file(argc >= 3 ? argv[1] : "", std::ios::binary);
    if (!file) return std::cerr << "usage: embed FILE FUNCTION [BUDGET]\n", 2;
    std::ostringstream bytes;
    bytes << file.rdbuf();

    Budget budget{argc > 3 ? std::strtoul(argv[3], nullptr, 0) : 1ul << 30};
    rea_error error;
    bool ok = draw(bytes.str(), argv[1], argv[2], budget, error);
    if (!ok) std::cerr << error.message << '\n';
    std::cerr << "peak " << budget.peak << " bytes, " << budget.used << " left\n";
    return ok ? 0 : 2;
}
