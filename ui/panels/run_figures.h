#pragma once

#include <QWidget>

#include <array>
#include <optional>

namespace calibscope::ui {

class TextLabel;
struct Measurement;
struct Run;

/// A run's figures, each large over a caption.
class RunFigures : public QWidget {
    Q_OBJECT

public:
    RunFigures();

    /// It hides without a run.
    void display(const Run* run, bool isOutdated);

protected:
    void changeEvent(QEvent* event) override;

private:
    enum Tile { Measured, Agreement, SpeedUp, Predicted, Size, IntegerShare, TileCount };

    void recolor();

    std::array<TextLabel*, TileCount> m_figures{};
    std::array<TextLabel*, TileCount> m_captions{};
    bool m_isOutdated = false;
    bool m_isSlower = false;
};

/// "1.93×".
QString speedUpText(const Measurement& measured);

/// "99.2%", or "–". Short of the whole, it never reads 100%.
QString shareText(std::optional<double> share);

} // namespace calibscope::ui
