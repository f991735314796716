// Tells whether the places that a cached function reads still hold what they
// held. slabcache/_places.py says which places those are.
#ifndef SLABCACHE_BINDINGS_PYTHON_NATIVE_WATCH_H_
#define SLABCACHE_BINDINGS_PYTHON_NATIVE_WATCH_H_

#include <atomic>
#include <cstdint>
#include <vector>

#include "interpreter.h"

namespace slabcache::python {

class Watch {
 public:
  // Each place is a tuple that begins (kind, holder, key, value).
  explicit Watch(nb::tuple places);

  // The check of every hit.
  bool Holds() {
    for (Place& place : places_) {
      if (!place.Holds()) return false;
    }
    return !is_retired_.load(std::memory_order_relaxed);
  }

  // Makes Holds() false for good, even if the places get their values back.
  void Retire() { is_retired_ = true; }

  // The places that have changed.
  nb::list Changed();

  int Traverse(visitproc visit, void* arg) const {
    Py_VISIT(owner_.ptr());
    return 0;
  }

 private:
  struct Place {
    bool Holds() {
      if (stamp == nullptr) return Compare();
      const uint64_t now = __atomic_load_n(stamp, __ATOMIC_ACQUIRE);
      if (now == __atomic_load_n(&checked_stamp, __ATOMIC_RELAXED)) return true;
      if (!Compare()) return false;
      __atomic_store_n(&checked_stamp, now, __ATOMIC_RELAXED);
      return true;
    }

    bool Compare() const;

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

  const nb::tuple owner_;  // Of all that the places point to.
  std::vector<Place> places_;
  std::atomic<bool> is_retired_ = false;
};

}  // namespace slabcache::python

#endif  // SLABCACHE_BINDINGS_PYTHON_NATIVE_WATCH_H_
