// Hides a program's `min` and `max` macros, such as <windows.h>'s, until restore_macros.hpp. Each
// header that users include goes between the two. Parentheses around crewpool's own calls would
// not do, since libstdc++'s headers have none. Both files are meant to be included repeatedly.

#include <version>  // libstdc++ drops both macros in its first header; they must not come back

#pragma push_macro("min")
#pragma push_macro("max")
#undef min
#undef max
