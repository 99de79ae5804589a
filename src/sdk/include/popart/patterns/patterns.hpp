#pragma once

#include <popart/sessionoptions.hpp>
