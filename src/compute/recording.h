// A sequence of launches that can be queued again at the cost of one.
#pragma once

#include <functional>

#include "tiepoint/stream.h"

namespace tiepoint {

/// On a GPU, a CUDA graph: `launches` is called once, by the constructor, and what it queues is
/// captured without being run. On the CPU it is called by each replay. So that both agree, it must
/// queue the same work on `stream` every time, must not synchronise, and must keep all that varies
/// in device memory.
class Recording {
 public:
  Recording(std::function<void()> launches, const Stream& stream);

  void replay() const { replay_(); }

 private:
  std::function<void()> replay_;
};

}  // namespace tiepoint
