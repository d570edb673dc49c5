import { useState } from "react";
import type { UpgradeChoices } from "@/api/types";
import { sentence } from "@/lib/text";
import { FieldError, TextField } from "@/ui/Form";
import { Option, Options } from "@/ui/Options";
import { Badge, Callout } from "@/ui/Status";

const OTHER = "other";

interface VersionFieldProps {
  choices: UpgradeChoices;
  /** Offers the running version too, with this explanation. */
  stay?: string;
}

/** Fills `version` with one of the server's targets, or with a release that it does not know. */
export function VersionField({ choices: { running, reason, targets }, stay }: VersionFieldProps) {
  const [chosen, setChosen] = useState(
    targets.find(({ suggested }) => suggested)?.version ?? OTHER,
  );
  const radio = (value: string) => ({
    type: "radio",
    name: "target",
    checked: chosen === value,
    onChange: () => setChosen(value),
  });

  return (
    <>
      {reason && <Callout tone="warning">{sentence(reason)}</Callout>}
      <Options legend="Target version">
        {targets.map(({ version, suggested, allowed, reason: hint }) => (
          <Option
            key={version}
            {...radio(version)}
            disabled={!allowed}
            hint={sentence(hint)}
            label={
              <>
                {version} {suggested && <Badge tone="good">Suggested</Badge>}
              </>
            }
          />
        ))}
        {stay && running && <Option {...radio(running)} label={`Stay on ${running}`} hint={stay} />}
        <Option
          {...radio(OTHER)}
          label="Another version"
          hint="Such as a newer patch release. The plan checks it."
        />
      </Options>
      {chosen === OTHER ? (
        <TextField label="Version" name="version" mono placeholder={running} />
      ) : (
        <>
          <input type="hidden" name="version" value={chosen} />
          <FieldError name="version" />
        </>
      )}
    </>
  );
}
