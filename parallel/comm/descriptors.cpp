#include "parallel/comm/descriptors.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <system_error>

#include "core/base/error.hpp"
#include "parallel/comm/bytes.hpp"

namespace convoy::parallel {
namespace {

// Where a rank listens. Linux makes up the name, and no file is left behind.
struct Listener {
  sockaddr_un address{.sun_family = AF_UNIX};
  socklen_t length = sizeof address;
  size_t descriptors = 0;  // that the rank will send

  sockaddr* name() { return reinterpret_cast<sockaddr*>(&address); }
};

// The sender's rank, with room for as many descriptors as Linux allows in one message.
struct Parcel {
  int sender = 0;
  iovec payload{&sender, sizeof sender};
  alignas(cmsghdr) char control[CMSG_SPACE(253 * sizeof(int))] = {};
  msghdr message{.msg_iov = &payload, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
};

Descriptor local_socket() {
  return Descriptor(checked_call(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "socket"));
}

// Any process on the host can reach these sockets.
bool is_same_user(const Descriptor& connection) {
  ucred peer{};
  socklen_t length = sizeof peer;
  return getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 && peer.uid == geteuid();
}

void send_descriptors(Listener to, int sender, const std::vector<Descriptor>& descriptors) {
  const Descriptor connection = local_socket();
  checked_call(connect(connection.get(), to.name(), to.length), "connecting to another rank of the host");
  if (!is_same_user(connection)) throw base::RunError("the host's ranks belong to different users");
  Parcel parcel{.sender = sender};
  const size_t bytes = descriptors.size() * sizeof(int);
  if (CMSG_SPACE(bytes) > sizeof parcel.control) throw base::RunError("a rank has too many devices to share");
  cmsghdr* header = CMSG_FIRSTHDR(&parcel.message);
  *header = {.cmsg_len = CMSG_LEN(bytes), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::vector<int> numbers;
  for (const Descriptor& descriptor : descriptors) numbers.push_back(descriptor.get());
  std::memcpy(CMSG_DATA(header), numbers.data(), bytes);
  parcel.message.msg_controllen = CMSG_SPACE(bytes);
  checked_call(sendmsg(connection.get(), &parcel.message, MSG_NOSIGNAL), "sendmsg");
}

void receive_descriptors(const Descriptor& listening, std::vector<std::vector<Descriptor>>& by_rank) {
  Descriptor connection;
  do {
    connection = Descriptor(checked_call(accept4(listening.get(), nullptr, nullptr, SOCK_CLOEXEC), "accept"));
  } while (!is_same_user(connection));
  Parcel parcel;
  checked_call(recvmsg(connection.get(), &parcel.message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT), "recvmsg");
  cmsghdr* header = CMSG_FIRSTHDR(&parcel.message);
  if (header == nullptr || (parcel.message.msg_flags & MSG_CTRUNC) != 0) {
    throw base::RunError("another rank's file descriptors did not arrive; see `ulimit -n`");
  }
  std::vector<int> numbers((header->cmsg_len - CMSG_LEN(0)) / sizeof(int));
  std::memcpy(numbers.data(), CMSG_DATA(header), numbers.size() * sizeof(int));
  for (const int number : numbers) by_rank.at(parcel.sender).emplace_back(number);
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

int checked_call(int64_t result, const char* call) {
  if (result < 0) throw base::RunError(fmt::format("{} failed: {}", call, std::generic_category().message(errno)));
  return static_cast<int>(result);
}

std::vector<Descriptor> gather_descriptors(Communicator& host, std::vector<Descriptor> mine) {
  if (host.size() == 1) return mine;
  Descriptor listening;
  Listener own{.descriptors = mine.size()};
  on_every_rank(host, [&] {
    listening = local_socket();
    checked_call(bind(listening.get(), own.name(), sizeof own.address.sun_family), "bind");
    checked_call(listen(listening.get(), host.size()), "listen");
    checked_call(getsockname(listening.get(), own.name(), &own.length), "getsockname");
  });
  const std::vector<Listener> listeners = gather_values<Listener>(host, {own});
  // Everything is sent before anything is received, so no call waits for a rank that has failed.
  on_every_rank(host, [&] {
    for (int rank = 0; rank < host.size() && !mine.empty(); ++rank) {
      if (rank != host.rank()) send_descriptors(listeners[rank], host.rank(), mine);
    }
  });
  std::vector<std::vector<Descriptor>> by_rank(host.size());
  by_rank[host.rank()] = std::move(mine);
  on_every_rank(host, [&] {
    for (int rank = 0; rank < host.size(); ++rank) {
      if (rank != host.rank() && listeners[rank].descriptors > 0) receive_descriptors(listening, by_rank);
    }
  });
  std::vector<Descriptor> all;
  for (std::vector<Descriptor>& of_rank : by_rank) {
    for (Descriptor& descriptor : of_rank) all.push_back(std::move(descriptor));
  }
  return all;
}

}  // namespace convoy::parallel
