// A photodiode for muxcam: reads A0 after each rising edge on D2, and sends the reading over the serial port.
//
// Numbers are little-endian. The last two bytes of a frame are a CRC-16/XMODEM of the rest, high byte first.
//   From the computer: A5, kind, tag (2), delay in us (4), exposure in us (4), CRC
//   To the computer:   A5, kind, number (2), time in us (4), value (2), CRC

const uint8_t TRIGGER_PIN = 2;
const uint8_t LIGHT_PIN = A0;
const uint32_t BAUD = 1000000;
const uint16_t TOP_COUNT = 1023;  // analogRead's highest result, at most 4095

const uint32_t VERSION = 1;
const uint8_t START = 0xA5;
const uint8_t STEPS_IN_A_COUNT = 16;
const uint8_t CONVERSION_US = 40;

struct __attribute__((packed)) Command {
  uint8_t start, kind;
  uint16_t tag;
  uint32_t delayUs, exposureUs;
  uint8_t crc[2];
};

struct __attribute__((packed)) Frame {
  uint8_t start, kind;
  uint16_t number;
  uint32_t timeUs;
  uint16_t value;
  uint8_t crc[2];
};

// Counted in the interrupt, so that a trigger which cannot be served still leaves a gap in the numbers.
volatile uint16_t triggers;
volatile uint32_t triggerUs;
volatile bool pending;

bool armed;
uint32_t delayUs, exposureUs;

void onTrigger() {
  triggerUs = micros();
  triggers++;
  pending = true;
}

uint16_t crc16(const uint8_t *bytes, uint8_t size) {
  uint16_t crc = 0;
  while (size--) {
    uint8_t x = (crc >> 8) ^ *bytes++;
    x ^= x >> 4;
    crc = (crc << 8) ^ ((uint16_t)x << 12) ^ ((uint16_t)x << 5) ^ x;
  }
  return crc;
}

void send(uint8_t kind, uint16_t number, uint32_t timeUs, uint16_t value) {
  Frame frame = {START, kind, number, timeUs, value, {0, 0}};
  uint16_t crc = crc16((uint8_t *)&frame, sizeof frame - 2);
  frame.crc[0] = crc >> 8;
  frame.crc[1] = crc;
  Serial.write((uint8_t *)&frame, sizeof frame);
}

// The mean of as many conversions as end by `endUs` after `fromUs`, and of at least one.
uint16_t measure(uint32_t fromUs, uint32_t endUs) {
  uint32_t sum = 0;
  uint16_t count = 0;
  bool clipped = false;
  do {
    uint16_t level = analogRead(LIGHT_PIN);
    clipped |= level >= TOP_COUNT;
    sum += level;
    count++;
  } while (micros() - fromUs + CONVERSION_US <= endUs && count < 0xFFFF);
  if (clipped) return TOP_COUNT * STEPS_IN_A_COUNT;
  return count == 1 ? sum * STEPS_IN_A_COUNT : (sum * STEPS_IN_A_COUNT + count / 2) / count;
}

void serveTrigger() {
  noInterrupts();
  uint16_t number = triggers - 1;
  uint32_t timeUs = triggerUs;
  pending = false;
  interrupts();
  // Too late, and the pattern may be gone: no reading is better than a wrong one.
  if (micros() - timeUs > delayUs + exposureUs) return;
  while (micros() - timeUs < delayUs) {
  }
  uint16_t value = measure(timeUs, delayUs + exposureUs);
  // Nor can it be trusted if the next pattern has come meanwhile.
  if (!pending) send('R', number, timeUs, value);
}

void obey(const Command &command) {
  armed = command.kind == 'A';
  delayUs = command.delayUs;
  exposureUs = command.exposureUs;
  uint16_t value = command.kind == 'S' ? measure(micros(), exposureUs) : TOP_COUNT * STEPS_IN_A_COUNT;
  noInterrupts();
  triggers = 0;
  pending = false;
  interrupts();
  send(command.kind, command.tag, VERSION, value);
}

// A window slides over the bytes until it holds a whole command, so a damaged byte costs only its own command.
void receive(uint8_t next) {
  static uint8_t window[sizeof(Command)];
  memmove(window, window + 1, sizeof window - 1);
  window[sizeof window - 1] = next;
  if (window[0] == START && crc16(window, sizeof window) == 0) {
    Command command;
    memcpy(&command, window, sizeof command);
    memset(window, 0, sizeof window);
    obey(command);
  }
}

void setup() {
  Serial.begin(BAUD);
  pinMode(TRIGGER_PIN, INPUT);
#ifdef __AVR__
  // A converter clock of 500 kHz, for a conversion in 26 us rather than 104.
  ADCSRA = (ADCSRA & ~7) | 5;
#endif
  analogRead(LIGHT_PIN);  // The first conversion is slow.
  attachInterrupt(digitalPinToInterrupt(TRIGGER_PIN), onTrigger, RISING);
  send('B', 0, VERSION, 0);
}

void loop() {
  if (armed && pending) serveTrigger();
  if (Serial.available()) receive(Serial.read());
}
