#include "watch.h"

#include <algorithm>
#include <functional>
#include <string_view>
#include <utility>

#include "bindings.h"

namespace slabcache::python {
namespace {

// How a place is read.
enum Kind : uint8_t {
  kItem,       // holder[key] of a dict, compared by identity.
  kAttribute,  // getattr(holder, key), compared by identity.
  kNamespace,  // The __dict__ of a holder whose class is still key.
  kMembers,    // All that a container, cell or function holds, compared by
               // identity.
  kResult,     // key(holder), compared by identity and then with ==.
  kRows,       // Each list and dict within a table of plain values, then its
               // members.
};

// What a place holds if it is not set, or cannot be read. Never released.
PyObject* unset = nullptr;

#if PY_VERSION_HEX >= 0x030C0000
// Dicts that share a counter only cause each other a needless comparison.
uint64_t* ChangeCount(PyObject* dict) {
  static uint64_t counts[65521];
  return &counts[reinterpret_cast<uintptr_t>(dict) % std::size(counts)];
}

int CountChange(PyDict_WatchEvent, PyObject* dict, PyObject*, PyObject*) {
  __atomic_fetch_add(ChangeCount(dict), 1, __ATOMIC_RELEASE);
  return 0;
}

const uint64_t* StampOf(PyObject* dict) {
  static const int watcher = PyDict_AddWatcher(CountChange);
  // An object's few attributes may be set without its dict being told.
  if (reinterpret_cast<PyDictObject*>(dict)->ma_values != nullptr ||
      watcher < 0 || PyDict_Watch(watcher, dict) != 0) {
    PyErr_Clear();
    return nullptr;
  }
  return ChangeCount(dict);
}
#else
const uint64_t* StampOf(PyObject* dict) {
  return &reinterpret_cast<PyDictObject*>(dict)->ma_version_tag;
}
#endif

// Owns the result of a read. Only an error such as KeyboardInterrupt is raised.
nb::object OrUnset(PyObject* found) {
  if (found != nullptr) return nb::steal(found);
  if (PyErr_Occurred() != nullptr) {
    if (PyErr_ExceptionMatches(PyExc_Exception) == 0) throw nb::python_error();
    PyErr_Clear();
  }
  return nb::borrow(unset);
}

bool IsReadInPlace(PyObject* holder) {
  return PyDict_Check(holder) || PyCell_Check(holder) ||
         PyFunction_Check(holder);
}

// Whether test() holds for each key and value of a dict, for a cell's value, or
// for a function's code and defaults.
template <typename Test>
bool AllHeld(PyObject* holder, Test test) {
  const nb::ft_object_guard guard(holder);
  if (PyFunction_Check(holder)) {
    PyObject* defaults = PyFunction_GET_DEFAULTS(holder);
    return test(PyFunction_GET_CODE(holder)) &&
           (defaults == nullptr || test(defaults));
  }
  if (PyCell_Check(holder)) {
    return PyCell_GET(holder) == nullptr || test(PyCell_GET(holder));
  }
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t at = 0; PyDict_Next(holder, &at, &key, &value) != 0;) {
    if (!test(key) || !test(value)) return false;
  }
  return true;
}

nb::object MembersOf(PyObject* holder) {
  if (PyList_Check(holder)) return Own(PyList_AsTuple(holder));
  if (!IsReadInPlace(holder)) {
    return OrUnset(CallOrPark(PySequence_Tuple, holder));
  }
  nb::list members;
  AllHeld(holder, [&](PyObject* member) {
    members.append(nb::handle(member));
    return true;
  });
  return Own(PyList_AsTuple(members.ptr()));
}

bool HasMembers(PyObject* holder, PyObject* members) {
  if (members == unset) return false;
  const Py_ssize_t count = PyTuple_GET_SIZE(members);
  PyObject** next = PySequence_Fast_ITEMS(members);
  PyObject** const end = next + count;
  if (PyList_Check(holder)) {
    const nb::ft_object_guard guard(holder);
    return PyList_GET_SIZE(holder) == count &&
           std::equal(next, end, PySequence_Fast_ITEMS(holder));
  }
  if (IsReadInPlace(holder)) {
    auto is_next = [&](PyObject* each) {
      return next < end && *next++ == each;
    };
    return AllHeld(holder, is_next) && next == end;
  }
  const nb::object found = MembersOf(holder);
  return !found.is(unset) && PyTuple_GET_SIZE(found.ptr()) == count &&
         std::equal(next, end, PySequence_Fast_ITEMS(found.ptr()));
}

// NOLINTNEXTLINE(misc-no-recursion)
void AppendRows(nb::list& rows, nb::handle members, int depth) {
  if (members.is(unset) || depth > kDeepestPlainValue) return;
  for (const nb::handle member : nb::borrow<nb::tuple>(members)) {
    if (PyTuple_CheckExact(member.ptr())) {
      AppendRows(rows, member, depth + 1);
    } else if (PyList_CheckExact(member.ptr()) ||
               PyDict_CheckExact(member.ptr())) {
      const nb::object inner = MembersOf(member.ptr());
      rows.append(member);
      rows.append(inner);
      AppendRows(rows, inner, depth + 1);
    }
  }
}

nb::object Read(int kind, nb::handle holder, nb::handle key) {
  switch (kind) {
    case kItem: {
      const nb::ft_object_guard guard(holder);
      return OrUnset(Py_XNewRef(
          CallOrPark(PyDict_GetItemWithError, holder.ptr(), key.ptr())));
    }
    case kAttribute:
      return OrUnset(CallOrPark(PyObject_GetAttr, holder.ptr(), key.ptr()));
    case kNamespace:
      if (!holder.type().is(key)) return nb::borrow(unset);
      return OrUnset(PyObject_GenericGetDict(holder.ptr(), nullptr));
    case kMembers:
      return MembersOf(holder.ptr());
    case kRows: {
      nb::list rows;
      AppendRows(rows, MembersOf(holder.ptr()), 0);
      return Own(PyList_AsTuple(rows.ptr()));
    }
    default:
      return OrUnset(CallOrPark(PyObject_CallOneArg, key.ptr(), holder.ptr()));
  }
}

// Every hit reads a watched array, so this is quicker than a secure hash.
size_t Checksum(nb::handle contiguous) {
  Py_buffer view;
  if (PyObject_GetBuffer(contiguous.ptr(), &view, PyBUF_SIMPLE) != 0) {
    throw nb::python_error();
  }
  const std::string_view bytes(static_cast<const char*>(view.buf), view.len);
  const size_t checksum = std::hash<std::string_view>()(bytes);
  PyBuffer_Release(&view);
  return checksum;
}

}  // namespace

Watch::Watch(nb::tuple places) : owner_(std::move(places)) {
  places_.reserve(owner_.size());
  for (const nb::handle each : owner_) {
    const auto fields = nb::cast<nb::tuple>(each);
    const int kind = nb::cast<int>(fields[0]);
    if (kind != kRows) {
      Add({.kind = kind,
           .holder = fields[1].ptr(),
           .key = fields[2].ptr(),
           .value = fields[3].ptr(),
           .source = fields.ptr()});
    } else {
      const auto rows = nb::cast<nb::tuple>(fields[3]);
      for (size_t at = 0; at + 1 < rows.size(); at += 2) {
        Add({.kind = kMembers,
             .holder = rows[at].ptr(),
             .value = rows[at + 1].ptr(),
             .source = fields.ptr()});
      }
    }
  }
}

void Watch::Add(Place place) {
  if (PyDict_Check(place.holder) &&
      (place.kind == kItem || place.kind == kMembers)) {
    place.stamp = StampOf(place.holder);
    // No stamp is this, so the first check sees a change since the reading.
    place.checked_stamp = UINT64_MAX;
  }
  places_.push_back(place);
}

nb::list Watch::Changed() {
  nb::list changed;
  PyObject* last = nullptr;
  for (Place& place : places_) {
    if (place.source != last && !place.Holds()) {
      last = place.source;
      changed.append(nb::handle(last));
    }
  }
  return changed;
}

bool Watch::Place::Compare() const {
  if (kind == kMembers) return HasMembers(holder, value);
  const nb::object found = Read(kind, holder, key);
  if (found.is(value)) return true;
  if (kind != kResult || Py_TYPE(found.ptr()) != Py_TYPE(value)) return false;
  return OrUnset(CallOrPark(PyObject_RichCompare, found.ptr(), value, Py_EQ))
      .is(Py_True);
}

void BindWatch(nb::module_& module) {
  unset =
      Own(PyObject_CallNoArgs(reinterpret_cast<PyObject*>(&PyBaseObject_Type)))
          .release()
          .ptr();
  module.attr("UNSET") = nb::handle(unset);
  module.attr("ITEM") = int{kItem};
  module.attr("ATTRIBUTE") = int{kAttribute};
  module.attr("NAMESPACE") = int{kNamespace};
  module.attr("MEMBERS") = int{kMembers};
  module.attr("RESULT") = int{kResult};
  module.attr("ROWS") = int{kRows};
  module.def("checksum", Checksum);
  module.def("read_place", Read, nb::arg(), nb::arg().none(), nb::arg().none());
  nb::class_<Watch>(module, "Watch", nb::type_slots(kTraversalSlots<Watch>))
      .def(nb::init<nb::tuple>())
      .def("retire", &Watch::Retire)
      .def("changed", &Watch::Changed);
}

}  // namespace slabcache::python
