// Tells whether the places that a cached function reads still hold what they
// held. slabcache/_places.py says which places those are.
#ifndef SLABCACHE_BINDINGS_PYTHON_NATIVE_WATCH_H_
#define SLABCACHE_BINDINGS_PYTHON_NATIVE_WATCH_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "interpreter.h"

namespace slabcache::python {

class Watch {
 public:
  // Each place is a tuple that begins (kind, holder, key, value). Every call
  // checks the first `quick_count` of them.
  Watch(nb::tuple places, size_t quick_count);

  // The check of every call. It is thorough as often as a small share of the
  // time allows. Otherwise it is of the quick places, and of a long list or set
  // it compares only the length.
  bool Holds() {
    if (!is_always_thorough_ && IsDue()) return HoldsThoroughly();
    for (size_t i = 0; i < quick_count_; ++i) {
      if (!places_[i].Holds(/*is_thorough=*/false)) return false;
    }
    return true;
  }

  // The places that have changed. Unless `is_thorough`, none if Holds().
  nb::list Changed(bool is_thorough);

  int Traverse(visitproc visit, void* arg) const {
    Py_VISIT(owner_.ptr());
    return 0;
  }

 private:
  struct Place {
    bool Holds(bool is_thorough) {
      if (stamp == nullptr) return Compare(is_thorough);
      const uint64_t now = __atomic_load_n(stamp, __ATOMIC_ACQUIRE);
      if (now == __atomic_load_n(&checked_stamp, __ATOMIC_RELAXED)) return true;
      if (!Compare(/*is_thorough=*/true)) return false;
      __atomic_store_n(&checked_stamp, now, __ATOMIC_RELAXED);
      return true;
    }

    bool Compare(bool is_thorough) const;

    // If not null, a number that changes whenever the holder does.
    const uint64_t* stamp;
    uint64_t checked_stamp;  // What it was when the place last held its value.
    int kind;
    PyObject* holder;
    PyObject* key;
    PyObject* value;
    PyObject* source;  // The tuple that it came from.
  };

  void Add(Place place);
  bool IsDue() const;
  bool HoldsThoroughly();

  const nb::tuple owner_;  // Of all that the places point to.
  size_t quick_count_ = 0;
  std::vector<Place> places_;
  bool is_always_thorough_ = true;
  // When the thorough checks so far will have had no more than their share.
  std::atomic<int64_t> repaid_at_ns_ = 0;
};

}  // namespace slabcache::python

#endif  // SLABCACHE_BINDINGS_PYTHON_NATIVE_WATCH_H_
