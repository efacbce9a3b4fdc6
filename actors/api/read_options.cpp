#include <meander/detail/read_options.hpp>

#include <meander/error.hpp>

namespace meander::detail {

void rethrow_as_refusal(const options& given) {
  try {
    throw;
  } catch (const job_error&) {
    throw;
  } catch (const option_error& refusal) {
    given[refusal.option()].fail(refusal.what());
  } catch (const std::exception& refusal) {
    given.fail(refusal.what());
  } catch (...) {
    given.fail("its options were refused by an exception that is not a std::exception");
  }
}

void option_reader::read_path(const options& given, std::string& path, bool written) const {
  path = setup_.path(given || path.empty() ? given : options::scalar(path));
  (written ? plan_.writes : plan_.reads).push_back(path);
  plan_.pinned = true;
}

}  // namespace meander::detail
