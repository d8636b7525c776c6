#include "core/data/images/decode.hpp"

#if defined(CONVOY_HAS_WEBP) && defined(CONVOY_HAS_WEBPDEMUX)

#include <webp/demux.h>

#include <cstring>

namespace convoy::data {
namespace {

int webp_orientation(const WebPDemuxer* chunks) {
  WebPChunkIterator exif{};
  if (!WebPDemuxGetChunk(chunks, "EXIF", 1, &exif)) return 1;
  const std::string_view block(reinterpret_cast<const char*>(exif.chunk.bytes), exif.chunk.size);
  WebPDemuxReleaseChunkIterator(&exif);
  constexpr std::string_view prefix("Exif\0\0", 6);  // some writers keep JPEG's
  return exif_orientation(block.substr(block.starts_with(prefix) ? prefix.size() : 0));
}

}  // namespace

// The decoder of animations reads still images too.
Image decode_webp(const FileBytes& file, const BoxChooser& choose, const Remark& remark) {
  const auto require = [&](bool holds) {
    if (!holds) file.reject("the WebP image is truncated or damaged; replace or remove it");
  };
  const WebPData data{reinterpret_cast<const uint8_t*>(file.bytes.data()), file.bytes.size()};
  int width = 0, height = 0;
  require(WebPGetInfo(data.bytes, data.size, &width, &height));
  check_claimed_size(file, height, width, most_compressed_pixels(file));
  const std::unique_ptr<WebPAnimDecoder, void (*)(WebPAnimDecoder*)> decoder(WebPAnimDecoderNew(&data, nullptr),
                                                                             WebPAnimDecoderDelete);
  WebPAnimInfo info{};
  uint8_t* rgba = nullptr;
  int time = 0;
  require(decoder && WebPAnimDecoderGetInfo(decoder.get(), &info) &&
          WebPAnimDecoderGetNext(decoder.get(), &rgba, &time));
  if (info.frame_count > 1) remark("this WebP image is animated, and only its first frame is read");
  const Image image = Image::allocate(static_cast<int>(info.canvas_height), static_cast<int>(info.canvas_width), 4, 1);
  std::memcpy(image.row(0), rgba, image.stride * image.height);
  return upright_part(image, webp_orientation(WebPAnimDecoderGetDemuxer(decoder.get())), choose);
}

}  // namespace convoy::data

#else

convoy::data::Image convoy::data::decode_webp(const FileBytes& file, const BoxChooser&, const Remark&) {
  file.reject_without("libwebp");
}

#endif
