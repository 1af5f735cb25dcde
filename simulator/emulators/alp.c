/* A stand-in for ViALUX's ALP-4 library, with its argument types, return codes, and rules of state, size and timing.
   It has one XGA DMD. Functions that begin with StandIn are for the emulator. */

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { OK, NOT_ONLINE = 1001, NOT_IDLE, NOT_AVAILABLE, NOT_READY, PARM_INVALID, ADDR_INVALID, MEMORY_FULL, SEQ_IN_USE };
enum { DEVICE_REMOVED = 1012, ERROR_POWER_DOWN = 1018 };
enum { HEIGHT = 768, WIDTH = 1024, MIRRORS = HEIGHT * WIDTH, SERIAL = 13579, MOST_SEQUENCES = 16 };
enum { DARK_US = 44, BINARY_US = 10, GREY_US = 3406, LONGEST_US = 10000000 };

/* IDs use all 32 bits, so that one passed as the wrong type shows. */
static const uint32_t DEVICE = 0x80000001u, FIRST_SEQUENCE = 0xF0000000u;

typedef struct {
  int32_t bits, count, illuminate_us, picture_us, uninterrupted;
  int32_t stripes; /* Whether every row of every picture is uniform, which spares the simulator most of its work. */
  uint8_t **pictures; /* Binary ones are packed, as the device stores them. */
} Sequence;

/* Called with no sequence when projection stops. */
typedef void (*Listener)(const Sequence *sequence, int32_t endless);

int32_t StandInPluggedIn = 1, StandInAllocated, StandInDmdType = 4, StandInMemory = 43690, StandInPoweredDown;
static Sequence sequences[MOST_SEQUENCES];
static const Sequence *showing;
static int32_t slave;
static Listener listener;

void StandInListen(Listener function) { listener = function; }

#define CHECK(condition, code) \
  if (!(condition)) return code
#define CHECK_DEVICE(id)                   \
  CHECK(StandInPluggedIn, DEVICE_REMOVED); \
  CHECK(StandInAllocated && id == DEVICE, NOT_AVAILABLE)
#define FIND_SEQUENCE(device, id)                                                                      \
  CHECK_DEVICE(device);                                                                                \
  CHECK(id - FIRST_SEQUENCE < MOST_SEQUENCES && sequences[id - FIRST_SEQUENCE].count, PARM_INVALID); \
  Sequence *s = &sequences[id - FIRST_SEQUENCE]

static int32_t least_illuminate_us(const Sequence *s) { return s->bits == 1 ? BINARY_US : GREY_US; }
static int32_t least_picture_us(const Sequence *s) { return DARK_US + (s->uninterrupted ? 0 : least_illuminate_us(s)); }

static void release(Sequence *s) {
  for (int32_t i = 0; i < s->count; i++) free(s->pictures[i]);
  free(s->pictures);
  StandInMemory += s->bits * s->count;
  memset(s, 0, sizeof *s);
}

int32_t AlpDevAlloc(int32_t number, int32_t flag, uint32_t *device) {
  CHECK(device, ADDR_INVALID);
  CHECK(StandInPluggedIn && (number == 0 || number == SERIAL), NOT_ONLINE);
  CHECK(!StandInAllocated, NOT_READY);
  CHECK(flag == 0, PARM_INVALID);
  StandInAllocated = 1;
  *device = DEVICE;
  return OK;
}

int32_t AlpDevControl(uint32_t device, int32_t type, int32_t value) {
  CHECK_DEVICE(device);
  CHECK(!showing, NOT_IDLE);
  if (type == 2004) return value == 2006 || value == 2007 ? OK : PARM_INVALID;
  CHECK(type == 2064 && (value == 0 || value == 1), PARM_INVALID);
  StandInPoweredDown = value;
  return OK;
}

int32_t AlpDevInquire(uint32_t device, int32_t type, int32_t *value) {
  CHECK_DEVICE(device);
  CHECK(value, ADDR_INVALID);
  switch (type) {
    case 2000: *value = SERIAL; return OK;
    case 2003: *value = StandInMemory; return OK;
    case 2021: *value = StandInDmdType; return OK;
    case 2057: *value = HEIGHT; return OK;
    case 2058: *value = WIDTH; return OK;
    default: return PARM_INVALID;
  }
}

int32_t AlpDevHalt(uint32_t device) {
  CHECK_DEVICE(device);
  showing = NULL;
  listener(NULL, 0);
  return OK;
}

int32_t AlpDevFree(uint32_t device) {
  CHECK(StandInAllocated && device == DEVICE, NOT_AVAILABLE);
  CHECK(!showing || !StandInPluggedIn, NOT_IDLE);
  showing = NULL;
  listener(NULL, 0);
  for (int i = 0; i < MOST_SEQUENCES; i++) release(&sequences[i]);
  StandInAllocated = 0;
  return OK;
}

int32_t AlpSeqAlloc(uint32_t device, int32_t bits, int32_t count, uint32_t *id) {
  CHECK_DEVICE(device);
  CHECK(id, ADDR_INVALID);
  CHECK((bits == 1 || bits == 8) && count > 0, PARM_INVALID);
  CHECK((int64_t)bits * count <= StandInMemory, MEMORY_FULL);
  for (uint32_t i = 0; i < MOST_SEQUENCES; i++) {
    if (sequences[i].count) continue;
    sequences[i] = (Sequence){bits, count, 33334 - DARK_US, 33334, 0, 1, calloc(count, sizeof(uint8_t *))};
    StandInMemory -= bits * count;
    *id = FIRST_SEQUENCE + i;
    return OK;
  }
  return MEMORY_FULL;
}

int32_t AlpSeqControl(uint32_t device, uint32_t id, int32_t type, int32_t value) {
  FIND_SEQUENCE(device, id);
  CHECK(s != showing, SEQ_IN_USE);
  CHECK(type == 2104 && s->bits == 1 && (value == 2105 || value == 2106), PARM_INVALID);
  s->uninterrupted = value == 2106;
  return OK;
}

int32_t AlpSeqTiming(uint32_t device, uint32_t id, int32_t illuminate_us, int32_t picture_us, int32_t synch_delay_us,
                     int32_t synch_width_us, int32_t trigger_delay_us) {
  FIND_SEQUENCE(device, id);
  CHECK(s != showing, SEQ_IN_USE);
  /* The simulator's trigger comes with its picture. */
  CHECK(!synch_delay_us && !synch_width_us && !trigger_delay_us, PARM_INVALID);
  int32_t dark_us = s->uninterrupted ? 0 : DARK_US;
  if (!picture_us) picture_us = illuminate_us ? illuminate_us + dark_us : 33334;
  if (!illuminate_us || s->uninterrupted) illuminate_us = picture_us - dark_us;
  CHECK(picture_us >= least_picture_us(s) && picture_us <= LONGEST_US, PARM_INVALID);
  CHECK(illuminate_us >= least_illuminate_us(s) && illuminate_us + dark_us <= picture_us, PARM_INVALID);
  s->illuminate_us = illuminate_us;
  s->picture_us = picture_us;
  return OK;
}

int32_t AlpSeqInquire(uint32_t device, uint32_t id, int32_t type, int32_t *value) {
  FIND_SEQUENCE(device, id);
  CHECK(value, ADDR_INVALID);
  switch (type) {
    case 2203: *value = s->picture_us; return OK;
    case 2204: *value = s->illuminate_us; return OK;
    case 2211: *value = least_picture_us(s); return OK;
    case 2212: *value = least_illuminate_us(s); return OK;
    case 2213: *value = LONGEST_US; return OK;
    default: return PARM_INVALID;
  }
}

int32_t AlpSeqPut(uint32_t device, uint32_t id, int32_t first, int32_t count, const uint8_t *data) {
  FIND_SEQUENCE(device, id);
  CHECK(s != showing, SEQ_IN_USE);
  CHECK(data, ADDR_INVALID);
  if (!count) count = s->count;
  CHECK(first >= 0 && count > 0 && first + count <= s->count, PARM_INVALID);
  for (int32_t i = first; i < first + count; i++, data += MIRRORS) {
    for (const uint8_t *row = data; s->stripes && row < data + MIRRORS; row += WIDTH)
      s->stripes = !memcmp(row, row + 1, WIDTH - 1);
    uint8_t *picture = s->pictures[i] = realloc(s->pictures[i], MIRRORS * s->bits / 8);
    if (s->bits == 8) {
      memcpy(picture, data, MIRRORS);
      continue;
    }
    for (int byte = 0; byte < MIRRORS / 8; byte++) {
      /* A binary mirror is the top bit of its byte. The product gathers eight of those, leftmost highest. */
      uint64_t eight;
      memcpy(&eight, data + 8 * byte, 8);
      picture[byte] = (eight >> 7 & 0x0101010101010101u) * 0x8040201008040201u >> 56;
    }
  }
  return OK;
}

int32_t AlpSeqFree(uint32_t device, uint32_t id) {
  FIND_SEQUENCE(device, id);
  CHECK(s != showing, SEQ_IN_USE);
  release(s);
  return OK;
}

int32_t AlpProjControl(uint32_t device, int32_t type, int32_t value) {
  CHECK_DEVICE(device);
  CHECK(!showing, NOT_IDLE);
  if (type == 2306 || type == 2307) return value == 0 ? OK : PARM_INVALID;
  CHECK(type == 2300 && (value == 2301 || value == 2302), PARM_INVALID);
  slave = value == 2302;
  return OK;
}

static int32_t start(uint32_t device, uint32_t id, int32_t endless) {
  FIND_SEQUENCE(device, id);
  CHECK(!showing, NOT_IDLE);
  CHECK(!StandInPoweredDown, ERROR_POWER_DOWN);
  for (int32_t i = 0; i < s->count; i++) CHECK(s->pictures[i], PARM_INVALID);
  showing = s;
  /* A slave waits for triggers, and nothing is wired to its input. */
  if (!slave) listener(s, endless);
  return OK;
}

int32_t AlpProjStart(uint32_t device, uint32_t id) { return start(device, id, 0); }
int32_t AlpProjStartCont(uint32_t device, uint32_t id) { return start(device, id, 1); }
