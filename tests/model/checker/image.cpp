#include "checker/image.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <span>

namespace model::image {
namespace {

std::byte* base;
std::byte* end;
std::byte* statics;
std::vector<std::byte> first_statics;
std::vector<std::byte> first_thread_locals;

int read_segments(dl_phdr_info* library, std::size_t, void*) {
  if (library->dlpi_addr != reinterpret_cast<ElfW(Addr)>(base)) return 0;
  for (const ElfW(Phdr) & segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
    std::byte* start = base + segment.p_vaddr;
    if (segment.p_type == PT_LOAD) end = std::max(end, start + segment.p_memsz);
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0) {
      statics = start;
      first_statics.assign(start, start + segment.p_memsz);
    } else if (segment.p_type == PT_TLS) {
      first_thread_locals.assign(start, start + segment.p_filesz);
      first_thread_locals.resize(segment.p_memsz);
    }
  }
  return 1;
}

}  // namespace

void capture(const void* code) {
  Dl_info library{};
  dladdr(code, &library);
  base = static_cast<std::byte*>(library.dli_fbase);
  dl_iterate_phdr(read_segments, nullptr);
}

void restore_statics() { std::ranges::copy(first_statics, statics); }
void initialise_thread_locals(std::vector<std::byte>& copy) { copy = first_thread_locals; }

bool holds(const void* code) { return code >= base && code < end; }
std::ptrdiff_t offset_of(const void* code) { return static_cast<const std::byte*>(code) - base; }

}  // namespace model::image
