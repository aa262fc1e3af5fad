/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/denoise/history.h"

#include "filter/denoise/track.h"

#define GUIDES (SEP_COMPONENT_Y | SEP_COMPONENT_G)
#define CHROMA (SEP_COMPONENT_U | SEP_COMPONENT_V)
#define COLOURS (SEP_COMPONENT_ALL & ~SEP_COMPONENT_A)

/* At temporal = 1, a new frame has at least one part in this many of the mean. */
#define LONGEST_MEMORY 48

#define BUFFER_ALIGNMENT 256
#define PITCH_ALIGNMENT 16

/* Hands out consecutive buffers. Without a base it only adds up their sizes. */
typedef struct {
  uint8_t *base;
  size_t used;
  int side;
  gboolean has_move_pass;
} Arena;

/* Returns a pointer to byte `origin` of a new buffer. */
static void *
take (Arena *arena, size_t size, size_t origin)
{
  uint8_t *buffer = arena->base ? arena->base + arena->used + origin : NULL;

  arena->used += (size + BUFFER_ALIGNMENT - 1) / BUFFER_ALIGNMENT * BUFFER_ALIGNMENT;
  return buffer;
}

/* Two buffers that swap their roles with every frame. */
typedef struct {
  void *next, *last;
} Pair;

static Pair
take_pair (Arena *arena, size_t size, size_t origin)
{
  void *first = take (arena, size, origin);
  void *second = take (arena, size, origin);

  return arena->side ? (Pair){ second, first } : (Pair){ first, second };
}

static int
count_tracks (int size)
{
  return size < 2 * SEP_PATCH_FOOTPRINT ? 0 : MIN (size / SEP_PATCH_SIZE, SEP_TRACK_GRID);
}

static void
place_channel (Arena *arena, SepDenoiseChannel *channel)
{
  channel->pitch = sep_round_up (channel->width, PITCH_ALIGNMENT);
  channel->block_columns = sep_divide_up (channel->width, SEP_CELL) + 1;
  channel->block_rows = sep_divide_up (channel->height, SEP_CELL) + 1;
  channel->stats_columns = CLAMP (channel->width / SEP_BLOCK, 1, SEP_STATS_GRID);
  channel->stats_rows = CLAMP (channel->height / SEP_BLOCK, 1, SEP_STATS_GRID);
  channel->track_columns = count_tracks (channel->width);
  channel->track_rows = count_tracks (channel->height);

  const size_t area = (size_t) channel->pitch * channel->height;
  const size_t n_blocks = (size_t) channel->block_columns * channel->block_rows;
  const Pair samples = take_pair (arena, area * sizeof (uint16_t), 0);

  channel->samples = samples.next;
  channel->last_samples = samples.last;
  if (arena->has_move_pass) {
    channel->last_mean = channel->mean = take (arena, area * sizeof (float), 0);
    channel->past = take (arena, area * sizeof (float), 0);
  } else {
    const Pair mean = take_pair (arena, area * sizeof (float), 0);

    channel->mean = mean.next;
    channel->last_mean = mean.last;
  }

  const Pair states = take_pair (arena, n_blocks * SEP_STATE_SIZE * sizeof (float), 0);

  channel->states = states.next;
  channel->last_states = states.last;
  channel->stats = take (arena, SEP_MAX_STATS * sizeof (SepBlockStats), 0);
  channel->tracks = take (arena, sizeof (SepTrack) * SEP_TRACK_GRID * SEP_TRACK_GRID, 0);
  channel->model = take (arena, sizeof (SepNoiseModel), 0);
}

static void
place_guide (Arena *arena, SepDenoisePicture *picture)
{
  const size_t margin = SEP_GUIDE_MARGIN, scale = SEP_THUMBNAIL_SCALE;

  picture->coarse_columns = sep_divide_up (picture->channels[0].width, SEP_COARSE_BLOCK);
  picture->coarse_rows = sep_divide_up (picture->channels[0].height, SEP_COARSE_BLOCK);
  picture->guide_pitch = picture->coarse_columns * SEP_COARSE_BLOCK + 2 * SEP_GUIDE_MARGIN;
  picture->thumbnail_pitch = picture->guide_pitch / SEP_THUMBNAIL_SCALE;

  const size_t area =
      picture->guide_pitch * ((size_t) picture->coarse_rows * SEP_COARSE_BLOCK + 2 * margin);
  const Pair thumbnail =
      take_pair (arena, area / (scale * scale), margin / scale * (picture->thumbnail_pitch + 1));
  const Pair motion = take_pair (arena, sep_motion_bytes (picture), 0);

  picture->guide = take (arena, area, margin * (picture->guide_pitch + 1));
  picture->reference = take (arena, area, margin * (picture->guide_pitch + 1));
  picture->thumbnail = thumbnail.next;
  picture->last_thumbnail = thumbnail.last;
  picture->coarse_motion = take (arena, sep_motion_bytes (picture) / 4, 0);
  picture->motion = motion.next;
  picture->last_motion = motion.last;
}

typedef struct {
  int plane, channel;
} Position;

/* Finds the guide, and after it the other channels among `components`. Returns their number. */
static int
find_channels (const SepLayout *layout, guint components, Position found[SEP_DENOISE_CHANNELS])
{
  int count = 1;

  found[0] = (Position){ 0, 0 };
  for (int p = 0; p < layout->n_planes; p++) {
    for (int c = 0; c < layout->planes[p].n_channels; c++) {
      const SepChannel *channel = &layout->planes[p].channels[c];

      /* The second luma of packed 4:2:2 lies on the first one's grid. */
      if (c >= channel->step)
        continue;
      if (channel->component & GUIDES)
        found[0] = (Position){ p, c };
      else if (channel->component & components && count < SEP_DENOISE_CHANNELS)
        found[count++] = (Position){ p, c };
    }
  }
  return count;
}

/* Sets a picture's sizes and buffers. A plane that has no row in this field is left out. */
static void
place_picture (Arena *arena, const SepLayout *layout, Position *positions, int n_positions,
    int n_pictures, int index, SepDenoisePicture *picture)
{
  *picture = (SepDenoisePicture){
    .sample_bytes = layout->sample_bytes,
    .depth = layout->depth,
    .shift = layout->shift,
  };

  for (int i = 0; i < n_positions; i++) {
    const SepPlane *plane = &layout->planes[positions[i].plane];
    const SepChannel *channel = &plane->channels[positions[i].channel];
    const int height = sep_field_height (plane->height, n_pictures, index);

    if (height == 0)
      break;
    picture->channels[i] = (SepDenoiseChannel){
      .step = channel->step * layout->sample_bytes,
      .width = channel->width,
      .height = height,
      .x_shift = channel->x_shift,
      .y_shift = plane->y_shift,
      .is_chroma = (channel->component & CHROMA) != 0,
    };
    place_channel (arena, &picture->channels[picture->n_channels++]);
  }
  place_guide (arena, picture);
}

void
sep_denoise_history_init (
    SepDenoiseHistory *history, const SepLayout *layout, gboolean has_move_pass)
{
  Position positions[SEP_DENOISE_CHANNELS];
  const int n_positions = find_channels (layout, COLOURS, positions);

  *history = (SepDenoiseHistory){ .layout = *layout, .has_move_pass = has_move_pass };
  for (int n_pictures = 1; n_pictures <= SEP_MAX_FIELDS; n_pictures++) {
    Arena arena = { 0 };
    SepDenoisePicture picture;

    for (int f = 0; f < n_pictures; f++)
      place_picture (&arena, layout, positions, n_positions, n_pictures, f, &picture);
    history->series_size = MAX (history->series_size, arena.used);
  }
  history->size = history->series_size * (layout->single_fields ? SEP_MAX_FIELDS : 1);
}

/* Returns those of `components` that the layout has. */
static guint
mark_copies (const SepLayout *layout, guint components, gboolean copy[SEP_MAX_PLANES])
{
  guint present = 0;

  for (int p = 0; p < layout->n_planes; p++) {
    const SepPlane *plane = &layout->planes[p];

    copy[p] = FALSE;
    for (int c = 0; c < plane->n_channels; c++) {
      const SepChannel *channel = &plane->channels[c];

      present |= channel->component & components;
      copy[p] |=
          !(channel->component & components) || channel->width * channel->step < plane->row_samples;
    }
  }
  return present;
}

/* The prior variance at which the Kalman gain is the least that `temporal` allows. */
static float
least_prior (double temporal)
{
  const double memory = pow (LONGEST_MEMORY, temporal);

  return memory > 1.001 ? (float) (1 / (memory - 1)) : -1;
}

void
sep_denoise_history_advance (SepDenoiseHistory *history, const SepDenoiseSettings *settings,
    const SepFrame *input, const SepFrame *output, SepNoise *noise, SepDenoiseWork *work)
{
  const SepLayout *layout = &history->layout;
  const guint components =
      mark_copies (layout, settings->noise != 0 ? settings->components & COLOURS : 0, work->copy);
  const int n_pictures = settings->scan == SEP_SCAN_INTERLEAVED && layout->height > 1 ? 2 : 1;
  const int parity = layout->single_fields && settings->bottom_field;
  SepDenoiseSeries *series = &history->series[parity];
  Arena arena = {
    .base = history->memory + parity * history->series_size,
    .side = series->side,
    .has_move_pass = history->has_move_pass,
  };
  Position positions[SEP_DENOISE_CHANNELS];
  const int n_positions = find_channels (layout, components, positions);

  if (settings->reset)
    sep_denoise_history_drop (history);

  const gboolean continues = n_pictures == series->n_pictures && components == series->components;

  work->n_pictures = components ? n_pictures : 0;
  *series = (SepDenoiseSeries){ series->side ^ 1, work->n_pictures, components };

  for (int f = 0; f < work->n_pictures; f++) {
    SepDenoisePicture *picture = &work->pictures[f];

    place_picture (&arena, layout, positions, n_positions, n_pictures, f, picture);
    picture->noise = (float) settings->noise;
    picture->spatial = (float) settings->spatial;
    picture->least_prior = least_prior (settings->temporal);
    picture->has_last = continues;

    for (int i = 0; i < picture->n_channels; i++) {
      SepDenoiseChannel *channel = &picture->channels[i];
      const int p = positions[i].plane, c = positions[i].channel;
      const ptrdiff_t first = (ptrdiff_t) c * layout->sample_bytes;

      channel->input = input->data[p] + f * input->stride[p] + first;
      channel->input_stride = input->stride[p] * n_pictures;
      if (layout->planes[p].channels[c].component & components) {
        channel->output = output->data[p] + f * output->stride[p] + first;
        channel->output_stride = output->stride[p] * n_pictures;
        channel->reported_noise = f == 0 ? &noise->level[p][c] : NULL;
      }
    }
  }
}

void
sep_denoise_complete_noise (const SepLayout *layout, SepNoise *noise)
{
  for (int p = 0; p < layout->n_planes; p++)
    for (int c = 0; c < layout->planes[p].n_channels; c++)
      noise->level[p][c] = noise->level[p][c % layout->planes[p].channels[c].step];
}
