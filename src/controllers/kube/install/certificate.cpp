#include "controllers/kube/install/certificate.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <memory>

#include "base/os/file.h"

namespace berth::kube {
namespace {

constexpr long kDaySeconds = 86'400;
constexpr long kLifeDays = 3650;
constexpr std::size_t kLargestPem = std::size_t{1} << 20;

template <typename T, auto Free>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(Free), Free>>;
using Bio = Owned<BIO, BIO_free>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using X509Certificate = Owned<X509, X509_free>;

bool is_address(const std::string& host) {
  return Owned<ASN1_OCTET_STRING, ASN1_OCTET_STRING_free>(a2i_IPADDRESS(host.c_str())) != nullptr;
}

bool extend(X509* certificate, int id, const std::string& value) {
  const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
      X509V3_EXT_conf_nid(nullptr, nullptr, id, value.c_str()));
  return extension && X509_add_ext(certificate, extension.get(), -1) == 1;
}

std::string text_of(const Bio& memory) {
  char* data = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &data);
  return {data, static_cast<std::size_t>(size)};
}

Result<Certificate> to_pem(X509* certificate, EVP_PKEY* key) {
  const Bio certificate_text(BIO_new(BIO_s_mem()));
  const Bio key_text(BIO_new(BIO_s_mem()));
  if (PEM_write_bio_X509(certificate_text.get(), certificate) != 1 ||
      PEM_write_bio_PrivateKey(key_text.get(), key, nullptr, nullptr, 0, nullptr, nullptr) != 1) {
    return fail("OpenSSL could not write a certificate");
  }
  return Certificate{text_of(certificate_text), text_of(key_text)};
}

Result<Certificate> read_certificate(const std::string& path, const std::string& host) {
  const std::string pem = BERTH_TRY(os::read_file(path, kLargestPem));
  const auto reader = [&] { return Bio(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size()))); };
  const auto no_passphrase = [](char*, int, int, void*) { return 0; };
  const X509Certificate certificate(PEM_read_bio_X509(reader().get(), nullptr, no_passphrase, nullptr));
  const Key key(PEM_read_bio_PrivateKey(reader().get(), nullptr, no_passphrase, nullptr));
  if (!certificate || !key || X509_check_private_key(certificate.get(), key.get()) != 1) {
    return fail("{} does not hold a certificate and its key, in PEM form; delete it to have one made", path);
  }
  const int match = is_address(host)
                        ? X509_check_ip_asc(certificate.get(), host.c_str(), 0)
                        : X509_check_host(certificate.get(), host.data(), host.size(), 0, nullptr);
  if (match != 1) return fail("the certificate in {} is not for {}; delete it to have one made", path, host);
  if (X509_cmp_current_time(X509_get0_notAfter(certificate.get())) <= 0) {
    return fail("the certificate in {} has expired; delete it to have one made", path);
  }
  return to_pem(certificate.get(), key.get());
}

}  // namespace

Result<Certificate> make_certificate(const std::string& host) {
  const Key key(EVP_EC_gen("P-256"));
  const X509Certificate certificate(X509_new());
  X509* const made = certificate.get();
  const auto* const name = reinterpret_cast<const unsigned char*>("Berth webhook");
  const bool done =
      key && certificate && X509_set_version(made, X509_VERSION_3) == 1 &&
      ASN1_INTEGER_set(X509_get_serialNumber(made), 1) == 1 &&
      X509_gmtime_adj(X509_getm_notBefore(made), -kDaySeconds) != nullptr &&
      X509_gmtime_adj(X509_getm_notAfter(made), kLifeDays * kDaySeconds) != nullptr &&
      X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC, name, -1, -1, 0) == 1 &&
      X509_set_issuer_name(made, X509_get_subject_name(made)) == 1 && X509_set_pubkey(made, key.get()) == 1 &&
      extend(made, NID_subject_alt_name, (is_address(host) ? "IP:" : "DNS:") + host) &&
      extend(made, NID_ext_key_usage, "serverAuth") && X509_sign(made, key.get(), EVP_sha256()) > 0;
  if (!done) return fail("OpenSSL could not make a certificate for {}", host);
  return to_pem(made, key.get());
}

Result<Certificate> keep_certificate(const std::string& path, const std::string& host) {
  if (os::exists(path)) return read_certificate(path, host);
  Certificate made = BERTH_TRY(make_certificate(host));
  BERTH_TRY(os::write_file(path, made.certificate + made.key));
  return made;
}

}  // namespace berth::kube
