#pragma once

namespace crewpool::detail {

void call_without_handlers(void (*call)(const void*), const void* body);

// Calls `body` as if from the bottom of the stack, so that an exception which escapes it finds no
// handler, and std::terminate sees the thrower's frames intact. A noexcept frame will not do: it
// counts as a handler, and everything above it is unwound first.
template <class Body>
void call_without_handlers(const Body& body) {
  call_without_handlers([](const void* erased) { (*static_cast<const Body*>(erased))(); }, &body);
}

}  // namespace crewpool::detail
