// File calls that libstdc++ makes for the program. The marks are as in forms.c.
#include <fstream>
#include <sstream>
#include <string>

#include "planted_mpi.h"

int main() {
    start();
    std::ofstream log("log");
    std::ofstream("data") << "12.5 words\n";
    std::ifstream data("data");
    data.exceptions(std::ios::failbit);
    const std::string block(20000, 'x');
    while (planted_next()) {
        log << 0.5 << ' ' << 2.5L << ' ' << 1.5f << std::endl; // counts: write log 12
        log.write(block.data(), block.size()); // counts: writev log 20000
        log.seekp(0); // counts: lseek log 0

        double number = 0;
        data.clear();
        data.seekg(0); // counts: lseek data 0
        data >> number; // counts: read data 11
        planted_check(number == 12.5 && data.tellg() == 4); // counts: lseek data 0
        try {
            data >> number;
            planted_check(false);
        } catch (const std::ios::failure &) {
        }

        std::ostringstream in_memory;
        in_memory << 0.25 << 0.5f << 0.75L;
        planted_check(in_memory.str() == "0.250.50.75");
        SLEEP(0.5);
    }
    return finish();
}
