#pragma once

// A library that tests preload into the program, to watch its OpenCL calls and to inject faults that cannot be made
// for real.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <string>

#define REAL(function) reinterpret_cast<decltype(&function)>(dlsym(RTLD_NEXT, #function))

namespace convoy::spy {

std::string name_of(cl_kernel kernel);

// Hangs on the update that SPY_HANG_AT counts, and is true for the one that SPY_DROP_UPDATE counts.
bool is_sabotaged(cl_kernel kernel);

}  // namespace convoy::spy
