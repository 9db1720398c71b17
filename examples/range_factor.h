// A factor of one's own, written once for the CPU and the GPU.
#pragma once

#include <tiepoint/graph.h>

struct Beacon : tiepoint::graph::VectorVariable<3> {};
struct Tag : tiepoint::graph::VectorVariable<3> {};

/// The distance between a beacon and a tag, as a radio measured it.
struct Range : tiepoint::graph::Joins<Beacon, Tag> {
  static constexpr int kResiduals = 1;
  using Data = tiepoint::Vector<float, 1>;

  template <class T>
  TIEPOINT_HD static tiepoint::Vector<T, 1> residual(const tiepoint::Vector<T, 1>& measured,
                                                     const tiepoint::Vec3<T>& beacon,
                                                     const tiepoint::Vec3<T>& tag) {
    return {norm(tag - beacon) - measured[0]};
  }
};
