// A throw first searches the stack for a handler, asking a routine that each frame names, and only
// then unwinds. One frame here names a routine that ends the search. Standard C++ cannot say that,
// so on other systems it is an ordinary frame, and the thrower's may be gone by std::terminate.

#include "platform/unwind.hpp"

#if defined(__ELF__) && defined(__GCC_HAVE_DWARF2_CFI_ASM) && !defined(__arm__)
#include <unwind.h>

// Only pthread_exit() and pthread_cancel() unwind without a search. An error makes those abort, as
// they do at a catch (...), where going on would leave a pool waiting for its worker for ever.
extern "C" [[gnu::used, gnu::visibility("hidden")]] _Unwind_Reason_Code crewpool_end_search(
    int /*version*/, _Unwind_Action actions, _Unwind_Exception_Class /*language*/,
    _Unwind_Exception*, _Unwind_Context*) {
  return (actions & _UA_SEARCH_PHASE) != 0 ? _URC_FATAL_PHASE1_ERROR : _URC_FATAL_PHASE2_ERROR;
}
#define CREWPOOL_END_SEARCH_HERE() asm volatile(".cfi_personality 0x1b, crewpool_end_search")

#elif defined(__SEH__) && defined(__MINGW32__)
#include <excpt.h>

// Continuing makes the throw return, as it does when nothing handles it. Faults are passed on.
extern "C" [[gnu::used]] int crewpool_end_search(const unsigned long* code, void*, void*, void*) {
  constexpr unsigned long cxx_throw = 0x20474343;
  return *code == cxx_throw ? ExceptionContinueExecution : ExceptionContinueSearch;
}
#define CREWPOOL_END_SEARCH_HERE() asm volatile(".seh_handler crewpool_end_search, @except")

#else
#define CREWPOOL_END_SEARCH_HERE()
#endif

namespace crewpool::detail {

[[gnu::noinline]] void call_without_handlers(void (*call)(const void*), const void* body) {
  void (*const volatile opaque)(const void*) = call;  // inlined, its own handlers would be lost
  opaque(body);
  CREWPOOL_END_SEARCH_HERE();  // it holds for the whole frame, and rules out a tail call
}

}  // namespace crewpool::detail
