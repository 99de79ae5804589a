#pragma once

#include <popart/ndarraywrapper.hpp>
