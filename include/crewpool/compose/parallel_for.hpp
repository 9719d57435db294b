#pragma once

// Programs written for 0.1.0 may include it by this name.
#include <crewpool/pool/parallel_for.hpp>
