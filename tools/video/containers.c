/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/video/containers.h"

#define BROADCAST_SOUND "aac mp2 mp3 ac3 eac3 dts"
#define PCM "pcm_u8 pcm_s16le pcm_s24le pcm_s32le pcm_f32le"
#define BIG_ENDIAN_PCM "pcm_s16be pcm_s24be pcm_s32be"
#define H26X .video_encoder = "libx264", .deep_encoder = "libx265", .sound_encoder = "aac"
#define QUICKTIME H26X, .subtitle_encoder = "mov_text", .has_edit_lists = TRUE

/* AMR-NB is not copied, because the muxer refuses the packets of several frames that phones write.
 */
static const Container containers[] = {
  { "MP4", "mp4 m4v", "mp4", QUICKTIME, .has_covers = TRUE,
      .codecs = BROADCAST_SOUND " alac flac opus mov_text dvd_subtitle" },
  { "MOV", "mov qt", "mov", QUICKTIME, .alpha_encoder = "prores_ks",
      .codecs = BROADCAST_SOUND " " PCM " " BIG_ENDIAN_PCM " alac mov_text eia_608" },
  { "3GP", "3gp 3g2", "3gp", .video_encoder = "libx264", .sound_encoder = "aac",
      .subtitle_encoder = "mov_text", .has_edit_lists = TRUE, .codecs = "aac amr_wb mov_text" },
  { "Matroska", "mkv", "matroska", H26X, .alpha_encoder = "ffv1", .subtitle_encoder = "ass",
      .has_covers = TRUE, .has_attachments = TRUE,
      .codecs = BROADCAST_SOUND " " PCM " " BIG_ENDIAN_PCM " alac flac opus vorbis truehd wavpack "
                                "subrip ass webvtt dvd_subtitle dvb_subtitle hdmv_pgs_subtitle" },
  { "WebM", "webm", "webm", .video_encoder = "libvpx-vp9", .alpha_encoder = "libvpx-vp9",
      .sound_encoder = "libopus", .subtitle_encoder = "webvtt", .codecs = "opus vorbis webvtt" },
  { "AVI", "avi", "avi", .video_encoder = "libx264", .alpha_encoder = "ffv1",
      .sound_encoder = "pcm_s16le", .has_fixed_rate = TRUE,
      .codecs = "aac mp2 mp3 ac3 dts " PCM " pcm_alaw pcm_mulaw adpcm_ima_wav adpcm_ms" },
  { "MPEG-TS", "ts mts m2ts m2t", "mpegts", H26X,
      .codecs = BROADCAST_SOUND " aac_latm opus truehd dvb_subtitle dvb_teletext klv" },
  { "FLV", "flv", "flv", .video_encoder = "libx264", .sound_encoder = "aac", .has_one_video = TRUE,
      .codecs = "aac mp3" },
  { "MPEG-PS", "mpg mpeg vob", "vob", .video_encoder = "mpeg2video", .sound_encoder = "mp2",
      .has_fixed_rate = TRUE, .codecs = "mp2 mp3 ac3 dts dvd_subtitle" },
  { "ASF", "wmv asf", "asf", .video_encoder = "wmv2", .sound_encoder = "wmav2",
      .codecs = "wmav1 wmav2 wmapro mp3" },
};

const Container *
container_find (const char *ending)
{
  for (guint i = 0; i < G_N_ELEMENTS (containers); i++) {
    if (has_word (containers[i].endings, ending))
      return &containers[i];
  }
  return NULL;
}
