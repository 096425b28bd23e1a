"""Error rates of Weka's J48 and 1-NN. All fits share one JVM, as starting it costs more than a fit."""

import subprocess
import tempfile
from pathlib import Path

from pandas.api.types import is_numeric_dtype

DRIVER = """
import java.nio.file.*;
import weka.classifiers.Classifier;
import weka.core.Instances;

public class Driver {
    static Instances pick(Instances table, String numbers) {
        Instances rows = new Instances(table, 0);
        for (String number : numbers.split(" ")) rows.add(table.instance(Integer.parseInt(number)));
        return rows;
    }

    public static void main(String[] arguments) throws Exception {
        var tables = new java.util.HashMap<String, Instances>();
        for (String line : Files.readAllLines(Path.of("fits"))) {
            String[] fit = line.split(";");
            if (!tables.containsKey(fit[0])) tables.put(fit[0], new Instances(new java.io.FileReader(fit[0])));
            Instances table = tables.get(fit[0]);
            table.setClassIndex(table.numAttributes() - 1);
            Classifier model = fit[1].equals("J48")
                ? new weka.classifiers.trees.J48() : new weka.classifiers.lazy.IBk(1);
            model.buildClassifier(pick(table, fit[2]));
            Instances test = pick(table, fit[3]);
            int wrong = 0;
            for (int i = 0; i < test.numInstances(); i++)
                if (model.classifyInstance(test.instance(i)) != test.instance(i).classValue()) wrong++;
            System.out.println(100.0 * wrong / test.numInstances());
        }
    }
}
"""


def arff(table):
    """The label is the last column. Symbols become codes, which need no quoting."""
    table, lines = table.copy(), ["@relation table"]
    for name in table:
        kind = "numeric"
        if name == table.columns[-1] or not is_numeric_dtype(table[name]):
            codes, symbols = table[name].factorize(sort=True)
            table[name] = [str(code) if code >= 0 else None for code in codes]
            kind = "{" + ",".join(map(str, range(len(symbols)))) + "}"
        lines.append(f"@attribute a{len(lines)} {kind}")
    return "\n".join([*lines, "@data", table.to_csv(header=False, index=False, na_rep="?")])


def errors(tables, fits, jar):
    """Percent wrong for each fit, which is (table's name, learner, training row numbers, test row numbers)."""
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            Path(folder, f"{name}.arff").write_text(arff(table))
        lines = (
            f"{name}.arff;{learner};{' '.join(map(str, train))};{' '.join(map(str, test))}"
            for name, learner, train, test in fits
        )
        Path(folder, "fits").write_text("\n".join(lines))
        Path(folder, "Driver.java").write_text(DRIVER)
        command = ["java", "-XX:+UseSerialGC", "-cp", Path(jar).resolve(), "Driver.java"]
        return [float(error) for error in subprocess.check_output(command, cwd=folder).split()]
