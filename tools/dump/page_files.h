// The files of page/, which the build embeds.
#ifndef SLABCACHE_TOOLS_DUMP_PAGE_FILES_H_
#define SLABCACHE_TOOLS_DUMP_PAGE_FILES_H_

namespace slabcache::tools::dump {

extern const char kPageMarkup[];
extern const char kPageStyle[];
extern const char kPageScript[];

}  // namespace slabcache::tools::dump

#endif  // SLABCACHE_TOOLS_DUMP_PAGE_FILES_H_
