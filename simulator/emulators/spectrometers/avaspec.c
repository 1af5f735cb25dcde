/* A stand-in for Avantes' AvaSpec library, with its argument types, return codes and rules of state.
   It has one spectrometer. Names that begin with StandIn are for the emulator. */

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { OK, UNSUPPORTED = -2, NOT_FOUND = -3, BAD_HANDLE = -4, PENDING = -5, NO_DATA = -8, BAD_SIZE = -9 };
enum { BAD_PIXELS = -10, BAD_EXPOSURE = -11, BAD_STATE = -21, NO_HANDLE = 1000, HANDLE = 7, MOST_PIXELS = 4096 };

#pragma pack(push, 1)
typedef struct {
  char serial[10], name[64];
  uint8_t status;
} Identity;

typedef struct {
  uint16_t first, last;
  float exposure_ms;
  uint32_t delay, averages;
  uint8_t dark, dark_forget;
  uint16_t smoothing;
  uint8_t smoothing_model, saturation, mode, source, type;
  uint16_t strobe;
  uint32_t laser_delay, laser_width;
  float laser_nm;
  uint16_t stored;
} Settings;
#pragma pack(pop)
_Static_assert(sizeof(Settings) == 41 && sizeof(Identity) == 75, "packed as the maker's are");

typedef void (*Callback)(int32_t *handle, int32_t *status);
/* Called with a count of 0 when measuring stops. `plain` is false if the device would alter or withhold its counts. */
typedef void (*Listener)(int32_t mode, double exposure_ms, uint32_t delay, int32_t count, bool plain);

int32_t StandInPluggedIn = 1, StandInActive, StandInSearchedNetwork, StandInHas16Bits = 1, StandInHasSingleScan = 1;
int32_t StandInPixels;
double StandInLambda[MOST_PIXELS];
static Listener listener;
static Callback callback;
static Settings settings;
static bool started, prepared, high_resolution, has_data;
static int32_t left;
static uint32_t tick;
static double counts[MOST_PIXELS];

#define CHECK(condition, code) \
  if (!(condition)) return code
#define CHECK_DEVICE(handle)                            \
  CHECK(StandInActive && handle == HANDLE, BAD_HANDLE); \
  CHECK(StandInPluggedIn, NOT_FOUND)

void StandInListen(Listener function) { listener = function; }

/* One spectrum of 16 bits, or a failure. It replaces the last, whether or not that was fetched. */
void StandInDeliver(int32_t status, uint32_t time, const double *spectrum) {
  int32_t handle = HANDLE;
  if (!left) return;
  if (left > 0) left--;
  if ((has_data = !status)) memcpy(counts, spectrum, StandInPixels * sizeof *counts);
  tick = time;
  callback(&handle, &status);
}

int32_t AVS_Init(int16_t port) {
  StandInSearchedNetwork |= port != 0;
  started = true;
  return StandInPluggedIn;
}

int32_t AVS_GetList(uint32_t size, uint32_t *needed, Identity *list) {
  CHECK(started, BAD_STATE);
  CHECK(size >= (*needed = StandInPluggedIn * sizeof *list), BAD_SIZE);
  if (StandInPluggedIn) *list = (Identity){"2011126U1", "AvaSpec", 1};
  return StandInPluggedIn;
}

int32_t AVS_Activate(Identity *identity) {
  CHECK(started && StandInPluggedIn && !StandInActive && !strcmp(identity->serial, "2011126U1"), NO_HANDLE);
  StandInActive = 1;
  high_resolution = prepared = false;
  return HANDLE;
}

int32_t AVS_UseHighResAdc(int32_t handle, bool on) {
  CHECK_DEVICE(handle);
  CHECK(StandInHas16Bits, UNSUPPORTED);
  high_resolution = on;
  return OK;
}

int32_t AVS_GetNumPixels(int32_t handle, uint16_t *pixels) {
  CHECK_DEVICE(handle);
  *pixels = StandInPixels;
  return OK;
}

int32_t AVS_GetLambda(int32_t handle, double *wavelengths) {
  CHECK_DEVICE(handle);
  memcpy(wavelengths, StandInLambda, sizeof StandInLambda);
  return OK;
}

int32_t AVS_PrepareMeasure(int32_t handle, const Settings *given) {
  CHECK_DEVICE(handle);
  CHECK(!left, PENDING);
  CHECK(given->first <= given->last && given->last < StandInPixels, BAD_PIXELS);
  CHECK(given->exposure_ms >= 0.03f && given->exposure_ms <= 30000, BAD_EXPOSURE);
  CHECK(given->mode < 2 || (given->mode == 2 && StandInHasSingleScan), UNSUPPORTED);
  settings = *given;
  prepared = true;
  return OK;
}

int32_t AVS_MeasureCallback(int32_t handle, Callback function, int16_t count) {
  CHECK_DEVICE(handle);
  CHECK(!left, PENDING);
  CHECK(prepared && (count > 0 || count == -1), BAD_STATE);
  const Settings *s = &settings;
  callback = function;
  left = count;
  has_data = false;
  listener(s->mode, s->exposure_ms, s->delay, count,
           s->averages == 1 && !(s->dark || s->smoothing || s->source || s->type || s->stored));
  return OK;
}

int32_t AVS_GetScopeData(int32_t handle, uint32_t *time, double *spectrum) {
  CHECK_DEVICE(handle);
  CHECK(has_data, NO_DATA);
  *time = tick;
  /* The device subtracts an offset, so a clipped pixel does not read the top. */
  for (int i = settings.first; i <= settings.last; i++) *spectrum++ = (counts[i] - 300) / (high_resolution ? 1 : 4);
  return OK;
}

int32_t AVS_GetSaturatedPixels(int32_t handle, uint8_t *clipped) {
  CHECK_DEVICE(handle);
  CHECK(has_data && settings.saturation, NO_DATA);
  for (int i = settings.first; i <= settings.last; i++) *clipped++ = counts[i] >= 65535;
  return OK;
}

int32_t AVS_StopMeasure(int32_t handle) {
  CHECK(StandInActive && handle == HANDLE, BAD_HANDLE);
  listener(0, 0, 0, 0, true);
  left = 0;
  return StandInPluggedIn ? OK : NOT_FOUND;
}

int32_t AVS_Deactivate(int32_t handle) {
  if (handle == HANDLE) StandInActive = 0;
  return handle == HANDLE;
}

int32_t AVS_Done(void) {
  started = false;
  return OK;
}
