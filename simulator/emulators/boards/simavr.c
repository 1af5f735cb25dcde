/* An Arduino Uno in simavr, for simavr.py: the serial port, the trigger pin D2 and the analog inputs. */

#include <simavr/avr_adc.h>
#include <simavr/avr_ioport.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>
#include <string.h>

enum { CYCLES_IN_A_US = 16, START_UP_US = 2000, UCSR0A = 0xC0, UDRE0 = 5 };

static avr_t *avr;
static avr_cycle_count_t due;
static uint8_t output[4096];
static int32_t output_size;

static void on_byte(avr_irq_t *irq, uint32_t value, void *unused) {
  if (output_size < (int32_t)sizeof output) output[output_size++] = value;
}

static void log_nothing(avr_t *source, const int level, const char *format, va_list arguments) {}

void board_run(int32_t microseconds) {
  due += (avr_cycle_count_t)microseconds * CYCLES_IN_A_US;
  while (avr->cycle < due && avr_run(avr) == cpu_Running) {
  }
}

int32_t board_boot(const char *path) {
  elf_firmware_t firmware = {0};
  avr_global_logger_set(log_nothing);
  if (elf_read_firmware(path, &firmware)) return -1;
  firmware.frequency = CYCLES_IN_A_US * 1000000;
  firmware.vcc = firmware.avcc = firmware.aref = 5000;
  avr = avr_make_mcu_by_name("atmega328p");
  avr_init(avr);
  avr_load_firmware(avr, &firmware);
  /* By default the UART prints what it sends, and sleeps when it is polled. */
  uint32_t flags = 0;
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &flags);
  avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), on_byte, NULL);
  due = output_size = 0;
  board_run(START_UP_US);
  /* simavr 1.6 clears "ready to send" when the Arduino core turns the UART off at start-up, and the chip does not. */
  avr->data[UCSR0A] |= 1 << UDRE0;
  board_run(START_UP_US);
  return 0;
}

void board_trigger(int32_t level) { avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('D'), 2), level); }

void board_light(int32_t input, int32_t millivolts) {
  avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_ADC0 + input), millivolts);
}

void board_receive(int32_t byte) { avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_INPUT), byte); }

/* Moves what the board has sent into `bytes`, which has room for all of `output`. */
int32_t board_sent(uint8_t *bytes) {
  int32_t size = output_size;
  memcpy(bytes, output, size);
  output_size = 0;
  return size;
}
