// A payroll in everyday C++: objects behind an interface, standard containers, strings, and an
// exception for the odd bad record.
#include <algorithm>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "numbers.h"

extern "C" {
#include "workloads.h"
}

namespace
{

constexpr uint32_t employee_count = 4000, department_count = 60, week_count = 65;
// Only hourly contracts check, so one time sheet in 240 is refused.
constexpr uint32_t most_hours = 60, faulty_one_in = 80;

class Contract
{
  public:
    virtual ~Contract() = default;
    virtual uint64_t pay(uint32_t hours) const = 0;
    virtual uint64_t tax(uint64_t gross) const
    {
        return gross / 5;
    }
};

class Salaried : public Contract
{
  public:
    uint64_t pay(uint32_t) const override
    {
        return 900;
    }
};

class Hourly : public Contract
{
  public:
    uint64_t pay(uint32_t hours) const override
    {
        if (hours > most_hours)
            throw std::out_of_range("too many hours: " + std::to_string(hours));
        return 20 * hours + (hours > 40 ? 10 * (hours - 40) : 0);
    }
};

class Freelance : public Contract
{
  public:
    uint64_t pay(uint32_t hours) const override
    {
        return uint64_t{300} * ((hours + 7) / 8);
    }
    uint64_t tax(uint64_t) const override
    {
        return 0;
    }
};

struct Employee {
    std::string name;
    uint32_t department;
    std::unique_ptr<Contract> contract;
};

struct Ledger {
    std::unordered_map<std::string, uint64_t> earnings;
    std::map<uint32_t, uint64_t> taxes;
    std::vector<std::string> complaints;
};

std::unique_ptr<Contract> make_contract(uint32_t kind)
{
    if (kind == 0)
        return std::make_unique<Salaried>();
    if (kind == 1)
        return std::make_unique<Hourly>();
    return std::make_unique<Freelance>();
}

std::vector<Employee> hire(uint64_t &seed)
{
    std::vector<Employee> staff;
    staff.reserve(employee_count);
    for (uint32_t i = 0; i < employee_count; i++)
        staff.push_back({"employee " + std::to_string(i), random_below(&seed, department_count),
                         make_contract(random_below(&seed, 3))});
    return staff;
}

void pay_week(const std::vector<Employee> &staff, Ledger &ledger, uint64_t &seed)
{
    for (const Employee &employee : staff) {
        uint32_t hours = random_below(&seed, most_hours);
        if (random_below(&seed, faulty_one_in) == 0)
            hours += 2 * most_hours;
        try {
            uint64_t gross = employee.contract->pay(hours), tax = employee.contract->tax(gross);
            ledger.earnings[employee.name] += gross - tax;
            ledger.taxes[employee.department] += tax;
        } catch (const std::exception &error) {
            ledger.complaints.push_back(employee.name + ": " + error.what());
        }
    }
}

} // namespace

uint64_t objects_run(void)
{
    uint64_t seed = 13;
    std::vector<Employee> staff = hire(seed);
    Ledger ledger;
    for (uint32_t week = 0; week < week_count; week++)
        pay_week(staff, ledger, seed);

    std::vector<std::pair<std::string, uint64_t>> report(ledger.earnings.begin(),
                                                         ledger.earnings.end());
    std::sort(report.begin(), report.end());
    uint64_t checksum = ledger.complaints.size();
    for (const auto &line : report)
        checksum = checksum_add(checksum, line.second);
    for (const auto &line : ledger.taxes)
        checksum = checksum_add(checksum, line.second);
    return checksum;
}
