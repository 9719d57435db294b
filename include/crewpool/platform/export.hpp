#pragma once

// What a shared build lets programs link to. Everything else in it is hidden.
//
// CREWPOOL_API marks each class or function that is defined in the library and called from outside
// it, and each exception. Templates and inline code need no mark. The optional libraries say
// CREWPOOL_ADDON_API, because a DLL imports the core's names while it exports its own.
// A nested class says which it is, CREWPOOL_API or CREWPOOL_HIDDEN, since compilers differ on that.
// Under src/, only what the optional libraries use is marked.

#ifndef CREWPOOL_SHARED
#define CREWPOOL_EXPORTED
#define CREWPOOL_IMPORTED
#define CREWPOOL_HIDDEN
#elifdef _WIN32
#define CREWPOOL_EXPORTED __declspec(dllexport)
#define CREWPOOL_IMPORTED __declspec(dllimport)
#define CREWPOOL_HIDDEN
#else
#define CREWPOOL_EXPORTED __attribute__((visibility("default")))
#define CREWPOOL_IMPORTED CREWPOOL_EXPORTED
#define CREWPOOL_HIDDEN __attribute__((visibility("hidden")))
#endif

#ifdef CREWPOOL_BUILDING_CORE
#define CREWPOOL_API CREWPOOL_EXPORTED
#else
#define CREWPOOL_API CREWPOOL_IMPORTED
#endif

#ifdef CREWPOOL_BUILDING_ADDON
#define CREWPOOL_ADDON_API CREWPOOL_EXPORTED
#else
#define CREWPOOL_ADDON_API CREWPOOL_IMPORTED
#endif
