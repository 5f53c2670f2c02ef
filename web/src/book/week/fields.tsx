// The fields that say when a block is, and how large.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { timeAs } from "../../format";
import { addDays, clockAt, dateAt, DAY_MS, daysLater, HOUR_MS, isDate, startOfDay } from "../../localTime";
import { Field, Select } from "../../parts/forms";
import { useNow } from "../../session";

/** While it is empty or no whole number, its value is NaN. */
export function WholeField(props: {
  label: string;
  value: number;
  onValue: (value: number) => void;
}): JSX.Element {
  const [typed, setTyped] = useState("");
  return (
    <Field
      label={props.label}
      type="number"
      min={1}
      required
      value={Number.isNaN(props.value) ? typed : props.value}
      onInput={({ currentTarget: { value, valueAsNumber, validity } }) => {
        setTyped(value);
        props.onValue(validity.valid ? valueAsNumber : NaN);
      }}
    />
  );
}

/** The hour is chosen from those that the day has, so a clock change leaves nothing to guess. */
export function StartFields(props: {
  start: number;
  hourly: boolean;
  /** Tells it from another in the same form. */
  name?: string;
  onStart: (start: number) => void;
}): JSX.Element {
  const { start, hourly, name, onStart } = props;
  const now = useNow();
  const date = dateAt(start);
  const [midnight, next] = [startOfDay(date), startOfDay(addDays(date, 1))];
  const hours: number[] = [];
  for (let hour = midnight + ((start - midnight) % HOUR_MS); hour < next; hour += HOUR_MS) {
    if (hour + HOUR_MS > now || hour === start) hours.push(hour);
  }
  const nameOf = (hour: number): string => {
    if (hour <= now && now < hour + HOUR_MS) return "Now";
    return next - midnight === DAY_MS ? clockAt(hour) : timeAs("clock", hour);
  };
  const onDate = (chosen: string): void => {
    if (!isDate(chosen)) return;
    const days = (Date.parse(chosen) - Date.parse(date)) / DAY_MS;
    onStart(hourly ? daysLater(start, days) : start + days * DAY_MS);
  };
  return (
    <>
      <Field
        label={name ? `${name} day to start` : "Day"}
        type="date"
        required
        value={date}
        onInput={(event) => onDate(event.currentTarget.value)}
      />
      {hourly && (
        <Select
          label={name ? `${name} hour` : "From"}
          value={String(start)}
          options={hours.map((hour) => [String(hour), nameOf(hour)])}
          onChange={(event) => onStart(Number(event.currentTarget.value))}
        />
      )}
    </>
  );
}
