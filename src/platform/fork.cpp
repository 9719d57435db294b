#include "platform/os.hpp"

// Not inline: a shared build's optional libraries would each get a copy that no fork advances.
constinit std::uint16_t crewpool::detail::os::fork_generation = 0;
