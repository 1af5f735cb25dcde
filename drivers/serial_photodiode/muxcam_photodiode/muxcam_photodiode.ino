// A photodiode for muxcam: after each rising edge on D2 it reads A0, and any inputs after it that the computer asks
// for, and sends the readings over the serial port.
//
// Numbers are little-endian. The last two bytes of a frame are a CRC-16/XMODEM of the rest, high byte first.
//   From the computer: A5, kind, tag (2), delay in us (4), exposure in us (4), CRC
//   To the computer:   A5, kind, number (2), time in us (4), value (2), CRC

const uint8_t TRIGGER_PIN = 2;
const uint8_t LIGHT_PINS[] = {A0, A1, A2, A3, A4, A5};
const uint32_t BAUD = 1000000;
const uint16_t TOP_COUNT = 1023;  // analogRead's highest result, at most 4095

const uint32_t VERSION = 1;
const uint8_t START = 0xA5;
const uint8_t STEPS_IN_A_COUNT = 16;
const uint8_t CONVERSION_US = 40;
const uint8_t INTERRUPT_US = 10;  // The most by which a trigger's time stamp lags its edge.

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
uint8_t inputs = 1;
uint16_t values[sizeof LIGHT_PINS];
uint32_t delayUs, turnUs;
Frame outbox;
uint8_t sent = sizeof outbox;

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

#ifdef __AVR_ATmega328P__
// An Uno or a Nano is too slow for Serial.write and analogRead in turn, so it sends while it waits and converts.
void pump() {
  if (sent < sizeof outbox && bit_is_set(UCSR0A, UDRE0)) UDR0 = ((uint8_t *)&outbox)[sent++];
}

uint16_t convert(uint8_t input) {
  ADMUX = (ADMUX & ~7) | (LIGHT_PINS[input] - A0);
  ADCSRA |= _BV(ADSC);
  while (bit_is_set(ADCSRA, ADSC)) pump();
  return ADC;
}
#else
void pump() {
  if (sent < sizeof outbox) sent += Serial.write((uint8_t *)&outbox + sent, sizeof outbox - sent);
}

uint16_t convert(uint8_t input) { return analogRead(LIGHT_PINS[input]); }
#endif

void send(uint8_t kind, uint16_t number, uint32_t timeUs, uint16_t value) {
  while (sent < sizeof outbox) pump();
  outbox = {START, kind, number, timeUs, value, {0, 0}};
  uint16_t crc = crc16((uint8_t *)&outbox, sizeof outbox - 2);
  outbox.crc[0] = crc >> 8;
  outbox.crc[1] = crc;
  sent = 0;
}

// The mean of an input's conversions that end by `endUs` after `fromUs`. Any later one may have seen the next pattern.
bool measure(uint8_t input, uint32_t fromUs, uint32_t endUs) {
  uint32_t sum = 0, elapsedUs;
  uint16_t count = 0;
  bool clipped = false;
  do {
    uint16_t level = convert(input);
    elapsedUs = micros() - fromUs + INTERRUPT_US;
    if (elapsedUs > endUs) break;
    clipped |= level >= TOP_COUNT;
    sum += level;
    count++;
  } while (elapsedUs + CONVERSION_US <= endUs && count < 0xFFFF);
  if (clipped) values[input] = TOP_COUNT * STEPS_IN_A_COUNT;
  else values[input] = count > 1 ? (sum * STEPS_IN_A_COUNT + count / 2) / count : sum * STEPS_IN_A_COUNT;
  return count;
}

// The inputs take equal turns. A0 is sent last, so that its frame ends the reading.
void report(uint8_t kind, uint16_t number, uint32_t timeUs, uint32_t fromUs, uint32_t endUs) {
  for (uint8_t input = 0; input < inputs; input++) {
    if (!measure(input, fromUs, endUs += turnUs)) return;
  }
  for (uint8_t input = 1; input < inputs; input++) send('0' + input, number, timeUs, values[input]);
  send(kind, number, timeUs, values[0]);
}

void serveTrigger() {
  noInterrupts();
  uint16_t number = triggers - 1;
  uint32_t timeUs = triggerUs;
  pending = false;
  interrupts();
  while (micros() - timeUs < delayUs) pump();
  report('R', number, timeUs, timeUs, delayUs);
}

void obey(const Command &command) {
  armed = command.kind == 'A';
  delayUs = command.delayUs;
  if (command.kind == 'I') inputs = constrain(delayUs, 1, sizeof LIGHT_PINS);
  turnUs = command.exposureUs / inputs;
  if (command.kind == 'S') report('S', command.tag, VERSION, micros(), 0);
  noInterrupts();
  triggers = 0;
  pending = false;
  interrupts();
  if (command.kind != 'S') send(command.kind, command.tag, VERSION + 256 * (inputs - 1), TOP_COUNT * STEPS_IN_A_COUNT);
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
  analogRead(A0);  // This selects the reference voltage, and the first conversion is slow.
  attachInterrupt(digitalPinToInterrupt(TRIGGER_PIN), onTrigger, RISING);
  send('B', 0, VERSION, 0);
}

void loop() {
  pump();
  if (armed && pending) serveTrigger();
  if (Serial.available()) receive(Serial.read());
}
