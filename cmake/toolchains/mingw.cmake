# conda-forge's mingw-w64 for 64-bit Windows. Programs run under Wine.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++)
# Unoptimised tests have too many sections for plain COFF.
set(CMAKE_CXX_FLAGS_INIT -Wa,-mbig-obj)
# Wine needs some fixed addresses, and exits at once if the kernel has put its heap there at random.
set(CMAKE_CROSSCOMPILING_EMULATOR setarch --addr-no-randomize wine)
