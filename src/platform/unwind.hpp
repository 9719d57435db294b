#pragma once

namespace crewpool::detail {

// Calls `body` as if from the bottom of the stack, so that an exception which escapes it finds no
// handler, and std::terminate sees the thrower's frames intact. A noexcept frame will not do: it
// counts as a handler, and everything above it is unwound first. Backtraces end here too.
template <class Body>
[[gnu::noinline]] void call_without_handlers(const Body& body) {
#if defined(__GCC_HAVE_DWARF2_CFI_ASM) && defined(__x86_64__)
  asm volatile(".cfi_undefined rip" ::: "memory");
  body();
  asm volatile("" ::: "memory");  // a tail call would drop this frame
#else
  body();
#endif
}

}  // namespace crewpool::detail
