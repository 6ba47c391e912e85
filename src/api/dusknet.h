#pragma once

// Dusknet's public interface. It needs C++17 and nothing but the standard library.
//
// Its names are in dusknet::api. That namespace is inline, so dusknet::Detector is dusknet::api::Detector.

#include "dusknet/detect.h"
#include "dusknet/detector.h"
#include "dusknet/error.h"
#include "dusknet/evaluate.h"
#include "dusknet/export.h"
#include "dusknet/geometry.h"
#include "dusknet/import.h"
#include "dusknet/listener.h"
#include "dusknet/model.h"
#include "dusknet/pareto.h"
#include "dusknet/profile.h"
#include "dusknet/project.h"
#include "dusknet/pull.h"
#include "dusknet/quantize.h"
#include "dusknet/raw.h"
#include "dusknet/sweep.h"
#include "dusknet/train.h"
