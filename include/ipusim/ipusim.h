/* The whole public ABI of libipusim. Each header below also stands alone. */
#ifndef IPUSIM_IPUSIM_H
#define IPUSIM_IPUSIM_H

#include "ipusim/base.h"
#include "ipusim/call.h"
#include "ipusim/control.h"
#include "ipusim/debug.h"
#include "ipusim/device.h"
#include "ipusim/engine.h"
#include "ipusim/graph.h"
#include "ipusim/indexing.h"
#include "ipusim/inspect.h"
#include "ipusim/nn.h"
#include "ipusim/onnx.h"
#include "ipusim/ops.h"
#include "ipusim/pod.h"
#include "ipusim/random.h"
#include "ipusim/regions.h"
#include "ipusim/run.h"
#include "ipusim/sweep.h"
#include "ipusim/target.h"
#include "ipusim/toolchain.h"
#include "ipusim/trace.h"
#include "ipusim/training.h"

#endif
