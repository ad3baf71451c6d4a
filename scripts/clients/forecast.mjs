// A type with what Zod usually writes: nesting, unions, bounds, formats and optional fields.

import { z } from "zod";

export const Forecast = z.object({
  sky: z.enum(["clear", "grey"]).describe("How it looks"),
  day: z.iso.date(),
  hours: z.array(z.int()).min(1),
  fall: z.discriminatedUnion("kind", [
    z.object({ kind: z.literal("rain"), millimetres: z.number().positive() }),
    z.object({ kind: z.literal("dry") }),
  ]),
  author: z.object({ email: z.email(), id: z.uuid() }).nullable(),
});

export const Weather = z.object({ city: z.string() });
