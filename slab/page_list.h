#ifndef SLABCACHE_SLAB_PAGE_LIST_H_
#define SLABCACHE_SLAB_PAGE_LIST_H_

#include "platform/atomic.h"
#include "slab/arena.h"

namespace slabcache::internal {

struct PageLinks {
  PageId previous, next;
};

// A doubly linked list through an array that has an entry for every page. Only
// `first` may be read without the list's lock.
struct PageList {
  PageId first, last;

  void Append(PageLinks* links, PageId page) {
    links[page] = {last, kNoPage};
    Store(last == kNoPage ? first : links[last].next, page);
    last = page;
  }
  void Remove(PageLinks* links, PageId page) {
    const auto [previous, next] = links[page];
    Store(previous == kNoPage ? first : links[previous].next, next);
    (next == kNoPage ? last : links[next].previous) = previous;
  }

  // Whether the links agree, and belongs(page) holds for each page. Requires
  // that the list is not changing.
  template <typename Belongs>
  bool IsSound(const PageLinks* links, uint32_t page_count,
               Belongs belongs) const {
    PageId previous = kNoPage;
    for (PageId page = first; page != kNoPage; page = links[page].next) {
      if (page >= page_count || links[page].previous != previous ||
          !belongs(page)) {
        return false;
      }
      previous = page;
    }
    return last == previous;
  }
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_SLAB_PAGE_LIST_H_
