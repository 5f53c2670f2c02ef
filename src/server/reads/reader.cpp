#include "server/reads/reader.h"

#include <stdexcept>

namespace berth::server {

service::Work& Reader::work() const {
  if (work_ == nullptr) throw std::logic_error("a read reached for the ledger between its turns");
  return *work_;
}

aws::ApiResult<> Reader::leave_writer() {
  if (!loan_) failure_ = {"InternalError", "This read is too long for the writer.", 500};
  return status();
}

bool Reader::may_go_on() {
  if (failure_) return false;
  if (!loan_) return Clock::now() <= deadline_ || leave_writer();
  if (aws::ApiResult<> allowed = loan_->may_go_on(); !allowed) failure_ = std::move(allowed).error();
  return !failure_;
}

aws::ApiResult<> Reader::on_writer(const Task& task) {
  if (!may_go_on()) return status();
  if (work_ != nullptr) {
    task(*work_);
    return status();
  }
  aws::ApiResult<> ran = loan_->run_on_writer([&](service::Work& work) {
    work_ = &work;
    task(work);
  });
  work_ = nullptr;
  if (!ran) failure_ = std::move(ran).error();
  return status();
}

aws::ApiResult<> Reader::status() const {
  if (failure_) return tl::unexpected(*failure_);
  return {};
}

}  // namespace berth::server
