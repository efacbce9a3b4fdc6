// Later builds of the plug-in "sample", with new_peaks alone. Its state has gained a field: rightly, by a
// class version, if SAMPLE_UPGRADED is defined, and otherwise so that the saved state no longer fits.

#include <cstdint>
#include <string>

#include <meander/meander.hpp>

#ifdef SAMPLE_UPGRADED
constexpr unsigned version_with_count = 1;
#else
constexpr unsigned version_with_count = 0;
#endif

struct reading {
  std::string site;
  double cfs;
};
MEANDER_FIELDS(reading, site, cfs)

struct counted_peak {
  std::string site;
  double cfs = 0;
  std::int64_t count = 0;
};
MEANDER_FIELDS(counted_peak, site, cfs, count)

struct peak {
  double cfs = 0;
  std::int64_t count = 0;

  void serialize(auto& archive, unsigned version) {
    archive& cfs;
    if (version_with_count == 0 || version >= 1) archive& count;
  }
};
BOOST_CLASS_VERSION(peak, version_with_count)

void new_peaks(const reading& in, meander::state<peak>& top, meander::output<counted_peak>& out) {
  if (in.cfs <= top->cfs) return;
  top->cfs = in.cfs;
  out.emit({in.site, in.cfs, ++top->count});
}

MEANDER_PLUGIN(registry) {
  registry.keyed("new_peaks", &reading::site, new_peaks);
}
