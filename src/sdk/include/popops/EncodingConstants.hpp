#pragma once

// A label that stands for no class.
#define MASKED_LABEL_CODE 0xffffffffu
