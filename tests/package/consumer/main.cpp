#include <crewpool/crewpool.hpp>

int main() {
  crewpool::ThreadPool pool(2);
  return pool.submit([] { return 6 * 7; }).get() == 42 ? 0 : 1;
}
